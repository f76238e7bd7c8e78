-- Every atomic step of the Redis store. ARGV[1] names the step. `layout.rs` describes the keys.
-- A step may touch keys that it works out for itself, but only in the bucket of KEYS[1], and so in its slot.

local call, key = redis.call, KEYS[1]
local steps = {}

local function unindex(bucket, task)
  local at = call('HMGET', task, 'list', 'context_list', 'member')
  if at[3] then
    call('ZREM', bucket .. at[1], at[3])
    call('ZREM', bucket .. at[2], at[3])
  end
  call('HDEL', bucket .. 'busy', task)
  call('ZREM', bucket .. 'idle', task)
  return at[2]
end

-- Returns -1 if stale, -2 if done, or else how many messages it has, if that is fewer than `first`.
function steps.save(bucket, expected, seq, head, artifacts, list, context_list, member, changed, busy, home, first)
  local old = call('HMGET', key, 'seq', 'messages', 'chunks')
  local known = tonumber(old[2]) or 0
  if (old[1] or '0') ~= expected then return -1 end
  if known < tonumber(first) then return known end
  -- A write that adds comes first: if Redis is out of memory it refuses that one, and nothing has changed.
  call('HSET', key, 'head', head, 'artifacts', artifacts)
  if old[1] then unindex(bucket, key) end
  for number = 1, tonumber(old[3]) or 0 do call('HDEL', key, 'c' .. number) end
  local count = tonumber(first)
  for index = 14, #ARGV do
    if count >= known then call('HSET', key, 'm' .. count, ARGV[index]) end
    count = count + 1
  end
  call('HSET', key, 'seq', seq, 'messages', count, 'chunks', 0, 'list', list, 'context_list', context_list, 'member', member)
  call('ZADD', bucket .. list, 0, member)
  call('ZADD', bucket .. context_list, 0, member)
  if busy == '1' then call('HSET', bucket .. 'busy', key, home) else call('ZADD', bucket .. 'idle', changed, key) end
  return -2
end

function steps.append(expected, seq, chunks)
  if call('HGET', key, 'seq') ~= expected then return 0 end
  call('HSET', key, 'c' .. call('HINCRBY', key, 'chunks', 1), chunks, 'seq', seq)
  return 1
end

-- Returns nothing, or the number, the head, the artifacts, the latest messages and the later output.
function steps.load(history, artifacts)
  local task = call('HMGET', key, 'seq', 'head', 'messages', 'chunks')
  if not task[1] then return false end
  local count, messages, chunks = tonumber(task[3]), {}, {}
  for number = math.max(0, count - (tonumber(history) or count)), count - 1 do
    messages[#messages + 1] = call('HGET', key, 'm' .. number)
  end
  if artifacts == '0' then return { task[1], task[2], '[]', messages, chunks } end
  for number = 1, tonumber(task[4]) do chunks[number] = call('HGET', key, 'c' .. number) end
  return { task[1], task[2], call('HGET', key, 'artifacts'), messages, chunks }
end

-- KEYS[1] and a state make a list's key. Returns how many match, and the greatest positions of each list.
function steps.list(start, finish, limit, ...)
  local total, found = 0, {}
  for _, state in ipairs({ ... }) do
    local count = call('ZLEXCOUNT', key .. state, '[' .. start, '+')
    if count > 0 then
      total = total + count
      for _, member in ipairs(call('ZRANGE', key .. state, '(' .. finish, '[' .. start, 'BYLEX', 'REV', 'LIMIT', 0, limit)) do
        found[#found + 1] = member
      end
    end
  end
  return { total, found }
end

-- KEYS[1] is the bucket. Returns the context list of each task that it removed.
function steps.expire(before, limit)
  local removed = {}
  for index, task in ipairs(call('ZRANGE', key .. 'idle', '-inf', '(' .. before, 'BYSCORE', 'LIMIT', 0, limit)) do
    -- A key that is not a task must not stop the others from expiring.
    local _, list = pcall(unindex, key, task)
    call('ZREM', key .. 'idle', task)
    call('UNLINK', task)
    removed[index] = type(list) == 'string' and list or ''
  end
  return removed
end

function steps.set_context(value)
  call('HSET', key, 'value', value)
  return call('HINCRBY', key, 'rev', 1)
end

function steps.drop_context(rev)
  return call('HGET', key, 'rev') == rev and call('DEL', key) or 0
end

function steps.claim(old, new)
  local home = call('HGET', key, 'home') or ''
  if home ~= '' and home ~= old and home ~= new then return home end
  if home ~= '' or new ~= '' then
    call('HSET', key, 'home', new)
    call('HINCRBY', key, 'rev', 1)
  end
  return new
end

-- The field '' holds the time of the last beat by anyone. If that is long ago, the store was out of reach, or nobody
-- ran, so everyone gets time to show that they are alive.
function steps.beat(replica, join, lease)
  local time = call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local outage = now - (tonumber(call('HGET', key, '')) or now) > lease / 2
  local leases, alive = call('HGETALL', key), {}
  for index = 1, #leases, 2 do
    local id, ends = leases[index], tonumber(leases[index + 1])
    if id == replica then
      join = '1'
    elseif id ~= '' then
      if outage then
        ends = math.max(ends, now + lease * 0.75)
        call('HSET', key, id, ends)
      end
      if ends < now then call('HDEL', key, id) else alive[#alive + 1] = id end
    end
  end
  if join == '1' then
    call('HSET', key, replica, now + lease)
    alive[#alive + 1] = replica
  end
  call('HSET', key, '', now)
  return alive
end

-- The inbox of a dead replica goes by itself.
function steps.post(letter)
  call('XADD', key, '*', 'letter', letter)
  return call('EXPIRE', key, 60)
end

return steps[ARGV[1]](unpack(ARGV, 2, math.min(#ARGV, 13)))
