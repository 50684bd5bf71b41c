import { useSyncExternalStore } from 'react';

export interface Store<Value> {
  get: () => Value;
  set: (value: Value) => void;
  use: () => Value;
}

/** A value shared between screens. With a `name`, it survives reloads for as long as the tab stays open. */
export function createStore<Value>(initial: Value, name?: string): Store<Value> {
  const saved = name && sessionStorage.getItem(name);
  let current = saved ? (JSON.parse(saved) as Value) : initial;
  const listeners = new Set<() => void>();
  const get = (): Value => current;
  const subscribe = (listener: () => void): (() => void) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  return {
    get,
    use: () => useSyncExternalStore(subscribe, get),
    set(value) {
      current = value;
      for (const listener of listeners) listener();
      if (name) sessionStorage.setItem(name, JSON.stringify(value));
    },
  };
}
