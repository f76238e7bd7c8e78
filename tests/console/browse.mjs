// Uses the console in Chromium: browse.mjs CHROMIUM SCENARIO URL SCREENSHOT_FOLDER
import assert from 'node:assert/strict'
import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'

const { chromium } = createRequire(import.meta.url)('playwright-core')
const [executablePath, scenario, url, shots] = process.argv.slice(2)
const args = ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1']
const browser = await chromium.launch({ executablePath, args })
const page = await browser.newPage({ viewport: { width: 1100, height: 720 }, locale: 'en-GB' })
page.setDefaultTimeout(60_000)

const problems = []
page.on('pageerror', (error) => problems.push(error.stack))
page.on('dialog', (dialog) => problems.push(`a script ran: ${dialog.message()}`))
page.on('console', (line) => /Content.Security|Trusted/i.test(line.text()) && problems.push(line.text()))
page.on('request', (request) => request.url().replace('blob:', '').startsWith(url) || problems.push(`it loaded ${request.url()}`))

const shot = (name) => page.screenshot({ path: `${shots}/${name}.png` })
const button = (name) => page.getByRole('button', { name, exact: true })
const [tasks, rows, box] = [page.locator('article'), page.locator('#tasks li'), page.getByLabel('Message', { exact: true })]
const until = (check, argument) => page.waitForFunction(check, argument)
const count = (selector, wanted) => until(([all, length]) => document.querySelectorAll(all).length === length, [selector, wanted])
const reaches = (state) => tasks.last().locator(`.state.${state}`).waitFor()

/** Sends from the box, and waits for the task that it starts. */
async function say(text, state) {
  const before = await tasks.count()
  await box.fill(text)
  await box.press('Enter')
  await count('article', before + 1)
  if (state) await reaches(state)
  return tasks.last()
}

/** Sends as another client would. */
async function post(parts, { token, contextId } = {}) {
  const message = `{"messageId": "1", "role": "ROLE_USER", "contextId": "${contextId ?? ''}", "parts": ${parts}}`
  const body = `{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": ${message}, "configuration": {"returnImmediately": true}}}`
  const headers = { 'Content-Type': 'application/json', 'A2A-Version': '1.0', ...(token && { Authorization: `Bearer ${token}` }) }
  return (await (await fetch(url, { method: 'POST', headers, body })).json()).result.task
}

const MARKUP = `<img src=x onerror=alert(1)><script>alert(2)</script> [run](javascript:alert(3)) ![pixel](http://127.0.0.1:9/pixel.png)`
const MARKDOWN = `## Plan

Use **bold**, *slanted*, \`<code>\` and [a link](https://example.com/a_(b)), but keep snake_case_names and 2 * 3 * 4.

1. First
   - inner
2. Second

> Quoted

| Name | Value |
|---|--:|
| a | 1 |

\`\`\`html
<b>not bold</b>

**nor this**
\`\`\``

const scenarios = {
  async turns() {
    await button('stream 5').click()
    assert.equal(await box.inputValue(), 'stream 5')
    await shot('welcome')

    const dripping = await say('drip 400 50', 'working')
    await dripping.getByText('0000000000000001').waitFor()
    await page.reload()
    await reaches('working')
    const seen = (await dripping.locator('.agent').innerText()).length
    await until((length) => document.querySelector('.agent').textContent.length > length + 32, seen)
    await button('Cancel').click()
    await reaches('canceled')
    const numbers = (await dripping.locator('.agent').innerText()).match(/.{16}/g).map(Number)
    assert.deepEqual(numbers, [...numbers.keys()], 'a reload neither loses nor repeats output')

    await say('approve', 'input-required')
    assert.equal(await box.getAttribute('placeholder'), 'Reply')
    await page.keyboard.type('go on')
    await page.keyboard.press('Enter')
    await reaches('completed')
    assert.deepEqual(await tasks.last().locator('.timeline > *').allInnerTexts(), ['approve', 'approve?', 'go on', 'go on'])
    assert.equal(await (await say('fail out of fuel', 'failed')).locator('.error').innerText(), 'out of fuel')
    assert.equal(await (await say('reply directly')).locator('.agent').innerText(), 'directly')
    await shot('turns')
    await say('stream 20000', 'completed')
    await until(() => document.querySelector('article:last-child .agent').textContent.length === 320_000)

    await button('Events').click()
    await page.locator('#events li').last().getByText('TASK_STATE_COMPLETED').waitFor()
    await shot('events')
    await button('Card').click()
    await page.getByRole('dialog').getByText('HTTP+JSON 1.0').waitFor()
    await shot('card')
    await page.keyboard.press('Escape')
    await button('Events').click()

    const contextId = new URLSearchParams(page.url().split('#')[1]).get('context')
    await page.route(`${url}/`, (route) => route.abort())
    await page.getByRole('alert').getByText('cannot be reached').waitFor()
    for (let number = 1; number <= 25; number++) await post(`[{"text": "from elsewhere ${number}"}]`, { contextId })
    await page.unrouteAll()
    await tasks.last().locator('.agent').getByText('from elsewhere 25').waitFor()
    assert.equal(await page.locator('.agent').getByText('from elsewhere').count(), 25)
    await page.getByRole('alert').waitFor({ state: 'hidden' })
  },

  async content() {
    const hostile = await say(MARKUP, 'completed')
    assert.equal(await hostile.locator('.user').innerText(), MARKUP)
    assert.equal(await hostile.locator('.agent').innerText(), '<img src=x onerror=alert(1)><script>alert(2)</script> run pixel')
    await rows.getByText('<img src=x').waitFor()
    assert.equal(await page.locator('body img, body script, a[href^=javascript]').count(), 0)

    const answer = (await say(MARKDOWN, 'completed')).locator('.markdown')
    const shape = { h3: 'Plan', strong: 'bold', em: 'slanted', code: '<code>', 'ol ul': 'inner', blockquote: 'Quoted', 'td + td': '1' }
    for (const [selector, text] of Object.entries(shape)) assert.equal(await answer.locator(selector).innerText(), text)
    assert.equal(await answer.locator('pre').innerText(), '<b>not bold</b>\n\n**nor this**')
    assert.equal(await answer.locator('a').getAttribute('href'), 'https://example.com/a_(b)')
    await shot('markdown')
    await page.emulateMedia({ colorScheme: 'dark' })
    await shot('markdown-dark')
    const streamed = await page.evaluate(async (text) => {
      const markdown = new (await import('./console/markdown.js')).Markdown()
      for (const piece of text.match(/[^]{1,3}/g)) {
        markdown.append(piece)
        await new Promise((resolve) => setTimeout(resolve, 20))
      }
      return markdown.element.innerHTML
    }, MARKDOWN)
    assert.equal(streamed, await answer.innerHTML(), 'Markdown in pieces ends as it does whole')
    await say(`${'>'.repeat(5000)} deep\n\n${'*a [b `c '.repeat(20_000)}`, 'completed')

    await page.getByRole('link', { name: 'New conversation' }).click()
    await count('article', 0)
    const [svg, png] = ['<svg xmlns="http://www.w3.org/2000/svg" onload="alert(4)"/>', await page.screenshot({ clip: { x: 0, y: 0, width: 300, height: 110 } })]
    await page.locator('#files').setInputFiles([
      { name: '<i>.svg', mimeType: 'image/svg+xml', buffer: Buffer.from(svg) },
      { name: 'shot.png', mimeType: 'image/png', buffer: png },
    ])
    const echoed = (await say('files', 'completed')).locator('.agent')
    await echoed.getByText('View').click()
    assert.equal(await echoed.locator('pre').innerText(), svg)
    await until(() => document.querySelector('.agent img').naturalWidth === 300)
    const [saved] = await Promise.all([page.waitForEvent('download'), echoed.getByLabel('Save shot.png').click()])
    assert.deepEqual([saved.suggestedFilename(), await readFile(await saved.path())], ['shot.png', png])
    await shot('files-dark')

    const { id, contextId } = await post('[{"data": {"large": 12345678901234567891}}]')
    await page.goto(`${url}/console#context=${contextId}&task=${id}`)
    await page.locator('.agent').getByText('"large": 12345678901234567891').waitFor()
  },

  async list() {
    await page.getByText('No tasks').waitFor()
    for (let number = 1; number <= 30; number++) await post(`[{"text": "task ${number}"}]`, { contextId: 'many' })
    await post('[{"text": "hold"}]')
    await page.getByText('1–25 of 31').waitFor()
    await button('Older').click()
    await page.getByText('26–31 of 31').waitFor()
    await rows.last().getByRole('link').press('Enter')
    await count('article', 30)
    await until(() => Math.abs(document.querySelector('article').getBoundingClientRect().top) < 200)
    await page.getByLabel('Context id').fill('many')
    await page.getByText('1–25 of 30').waitFor()
    await page.getByLabel('Context id').fill('')
    await page.getByLabel('State').selectOption('working')
    await page.getByText('1–1 of 1').waitFor()

    // By keyboard alone, from the filters to the task and its button, which keeps the focus when the task comes again.
    const held = []
    await page.route('**/*', (route) => (route.request().postData()?.includes('SubscribeToTask') ? held.push(route) : route.continue()))
    await page.getByLabel('Context id').focus()
    for (const key of ['Tab', 'Enter']) await page.keyboard.press(key)
    await reaches('working')
    for (const key of ['Tab', 'Tab']) await page.keyboard.press(key)
    for (let tries = 0; !held.length && tries < 600; tries++) await page.waitForTimeout(100)
    const badge = await tasks.locator('.state').elementHandle()
    await held[0].continue()
    await until((shown) => !shown.isConnected, badge)
    await page.keyboard.press('Enter')
    await reaches('canceled')
    await page.getByText('No tasks').waitFor()

    await page.getByLabel('State').selectOption('Any state')
    await page.setViewportSize({ width: 375, height: 700 })
    await say(MARKDOWN, 'completed')
    assert.equal(await page.evaluate(() => Math.max(document.body.scrollWidth, document.querySelector('#scroller').scrollWidth)), 375)
    await shot('phone')
    await page.getByRole('link', { name: 'Tasks' }).click()
    await box.waitFor({ state: 'hidden' })
    await shot('phone-list')
    await rows.getByText('task 30').click()
    await button('Earlier tasks').click()
    await count('article', 30)
  },

  async token() {
    await post('[{"text": "of a"}]', { token: 'secret-a' })
    await post('[{"text": "of b"}]', { token: 'secret-b' })
    const token = page.getByLabel('Token', { exact: true })
    await token.fill('wrong')
    await token.press('Enter')
    await page.getByText('That token was refused.').waitFor()
    await shot('token')
    await token.fill(' secret-a ')
    await token.press('Enter')
    await count('#tasks li', 1)
    await page.reload()
    await count('#tasks li', 1)
    assert.equal(await rows.locator('.title').innerText(), 'of a')

    await box.fill('x'.repeat(3000))
    await box.press('Enter')
    await page.getByRole('alert').getByText('larger than the limit').waitFor()
    assert.equal((await box.inputValue()).length, 3000, 'what was typed is not lost')
    await button('Sign out').click()
    await token.waitFor()
    assert.equal(await rows.count(), 0)
  },

  async dsh() {
    const touch = (file) => {
      const call = { command: `touch ${file}`, description: 'd', sandbox_permissions: 'danger-full-access', justification: '<b>It</b> is **needed**' }
      return `@@tool bash ${JSON.stringify(call)}`
    }
    const greeted = await say('@@say', 'completed')
    await greeted.getByText('Hello from the mock.').waitFor()
    await greeted.getByText('100 tokens in, 20 out').waitFor()
    assert.equal(await greeted.locator('details:not([open]) summary').innerText(), 'Reasoning')

    for (const [choice, file] of [['Approve', 'allowed'], ['Reject', 'rejected']]) {
      const asked = await say(touch(file), 'input-required')
      await asked.locator('.approval').getByText('Reason: <b>It</b> is **needed**').waitFor()
      await shot(`dsh-${file}`)
      if (choice === 'Reject') await page.reload()
      await button(choice).click()
      await reaches('completed')
      await tasks.last().locator('summary b').getByText('bash').click()
      await tasks.last().locator('details[open] pre').last().waitFor()
      await shot(`dsh-${file}-done`)
    }
  },
}

try {
  await page.goto(`${url}/console/`)
  await page.locator('#welcome h2').waitFor()
  await scenarios[scenario]()
  assert.deepEqual(problems, [])
} catch (error) {
  await shot(`${scenario}-failed`)
  console.error(problems)
  throw error
} finally {
  await browser.close()
}
