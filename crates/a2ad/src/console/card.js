// What the agent says of itself.
import { byId, fold, json, make } from './dom.js'

/**
 * @typedef {{name: string, description: string, examples?: string[]}} Skill
 * @typedef {{url: string, protocolBinding: string, protocolVersion: string, tenant?: string}} Interface
 * @typedef {{name: string, description: string, version: string, skills: Skill[], supportedInterfaces: Interface[]}} Card
 */

/**
 * @param {Card} card
 * @param {(text: string) => void} suggest Puts an example in the box.
 */
export function showCard(card, suggest) {
  document.title = `${card.name} · console`
  byId('name').textContent = card.name
  const examples = card.skills.flatMap((skill) => skill.examples ?? []).slice(0, 12)
  byId('welcome').replaceChildren(
    make('h2', {}, card.name),
    make('p', {}, card.description),
    make('div', {}, ...examples.map((text) => make('button', { onclick: () => suggest(text) }, text))),
  )
  /** @param {(string | Node)[][]} rows */
  const table = (rows) => make('dl', {}, ...rows.flatMap(([term, meaning]) => [make('dt', {}, term), make('dd', {}, meaning)]))
  byId('card-body').replaceChildren(
    make('h2', {}, card.name, ' ', make('small', {}, card.version)),
    make('p', {}, card.description),
    make('h3', {}, 'Skills'),
    table(card.skills.map((skill) => [skill.name, skill.description])),
    make('h3', {}, 'Interfaces'),
    table(card.supportedInterfaces.map((it) => [`${it.protocolBinding} ${it.protocolVersion}`, make('code', {}, it.url)])),
    fold('The whole card', json(card)),
  )
}
