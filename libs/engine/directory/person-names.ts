import type { EntityNode } from './entity-node.js';

/** People's ids, by their logins and addresses in lower case. An id that is an address counts as one. */
export class PersonNames {
  /** Most names are one person's, and a set for each would take several times the memory. */
  private readonly ids = new Map<string, string | Set<string>>();

  find(name: string): string[] {
    const found = this.ids.get(name.toLowerCase()) ?? [];
    return typeof found === 'string' ? [found] : [...found];
  }

  add(person: EntityNode): void {
    for (const name of namesOf(person)) {
      const others = this.ids.get(name) ?? person.id;
      if (typeof others !== 'string') others.add(person.id);
      else this.ids.set(name, others === person.id ? others : new Set([others, person.id]));
    }
  }

  remove(person: EntityNode): void {
    for (const name of namesOf(person)) {
      const ids = this.ids.get(name);
      if (typeof ids === 'object') ids.delete(person.id);
      if (typeof ids !== 'object' || ids.size === 0) this.ids.delete(name);
    }
  }
}

function namesOf(person: EntityNode): string[] {
  const names = [person.stored('login'), person.stored('email'), person.id.includes('@') && person.id];
  return names.filter((name) => typeof name === 'string' && name !== '').map((name) => (name as string).toLowerCase());
}
