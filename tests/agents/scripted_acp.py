"""An ACP agent that misbehaves on request. The prompt's last block picks the behaviour.

    scripted_acp.py [resume] [close]      the session capabilities to offer

It appends the method of every message that it gets to the file `calls`.
"""

import itertools
import json
import os
import queue
import sys
import threading
import time

OFFERS = sys.argv[1:]
IDS = itertools.count()
LOCK = threading.Lock()
ANSWERS = {}
CANCELS = {}


def write(**message):
    with LOCK:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def request(method, params):
    number = next(IDS)
    ANSWERS[str(number)] = queue.Queue()
    write(id=number, method=method, params=params)
    return ANSWERS[str(number)].get()


def prompt(number, session, blocks, meta):
    def update(kind, **fields):
        write(method="session/update", params={"sessionId": session, "update": {"sessionUpdate": kind, **fields}})

    def say(text, **fields):
        update("agent_message_chunk", content={"type": "text", "text": text}, **fields)

    def ask(call, kinds):
        options = [{"optionId": f"id-{kind}", "kind": kind, "name": kind} for kind in kinds]
        params = {"sessionId": session, "toolCall": {"toolCallId": call, "title": call}, "options": options}
        outcome = request("session/request_permission", params)["result"]["outcome"]
        say(f"[{call} {outcome.get('optionId', 'cancelled')}]")

    word, stop = blocks[-1].get("text", ""), "end_turn"
    if word == "die":
        say("dying")
        os._exit(7)
    elif word == "pid":
        say(str(os.getpid()))
    elif word == "deaf":
        while True:
            say("deaf ")
            time.sleep(0.05)
    elif word == "wait":
        say("waiting")
        CANCELS[session].wait()
    elif word == "permit":
        ask("a", ["allow_always", "allow_once", "reject_once"])
    elif word == "permit for ever":
        ask("a", ["allow_always", "reject_always"])
    elif word == "permit twice":
        other = threading.Thread(target=ask, args=("b", ["allow_once", "reject_once"]))
        other.start()
        ask("b", ["allow_once", "reject_once"])
        other.join()
    elif word == "noise":
        print("not JSON", flush=True)
        write(method="vendor/news", params=[1])
        write(method="session/update", params={"sessionId": "other", "update": {"sessionUpdate": "plan"}})
        update("from_the_future", content=5)
        update("plan", entries=[{"content": "step"}])
        say("", _meta={"usage": {"inputTokens": 3, "outputTokens": 4, "cachedReadTokens": 5}})
        say(str(request("fs/read_text_file", {"sessionId": session})["error"]["code"]))
    elif word.startswith("stream "):
        for index in range(int(word.split()[1])):
            say(f"{index:016}")
    elif word.startswith("burst "):
        chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "%016d"}}
        line = json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": session, "update": chunk}})
        with LOCK:
            print("\n".join(line % index for index in range(int(word.split()[1]))), flush=True)
    elif word.startswith("clock "):
        for _ in range(int(word.split()[1])):
            time.sleep(0.005)
            say(str(time.time()))
    elif word.startswith("raw "):
        with LOCK:
            print(word[4:].replace("SESSION", session), flush=True)
    elif word == "picture":
        update("agent_message_chunk", content={"type": "image", "mimeType": "image/png", "data": "AAEC"})
    elif word == "endless":
        sys.stdout.write("x" * (70 << 20))
    elif word == "error":
        return write(id=number, error={"code": 400, "message": "Internal error", "data": {"details": "no quota"}})
    elif word in ("refusal", "max_tokens", "cancelled"):
        stop = word
    else:
        say(json.dumps({"session": session, "blocks": blocks, "meta": meta}))
    write(id=number, result={"stopReason": stop})


for line in sys.stdin:
    message = json.loads(line)
    method, params = message.get("method"), message.get("params", {})
    with open("calls", "a") as calls:
        print(method, file=calls)
    if method is None:
        ANSWERS.get(str(message["id"]), queue.Queue()).put(message)
    elif method == "initialize":
        capabilities = {"sessionCapabilities": {name: {} for name in OFFERS}}
        write(id=message["id"], result={"protocolVersion": 1, "agentCapabilities": capabilities})
    elif method == "session/new":
        write(id=message["id"], result={"sessionId": f"{os.getpid()}-{next(IDS)}"})
    elif method == "session/prompt":
        CANCELS[params["sessionId"]] = threading.Event()
        arguments = (message["id"], params["sessionId"], params["prompt"], params.get("_meta"))
        threading.Thread(target=prompt, args=arguments, daemon=True).start()
    elif method == "session/cancel":
        CANCELS[params["sessionId"]].set()
    else:
        write(id=message["id"], result={})
