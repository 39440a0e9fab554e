// What this browser remembers. Where storage is blocked or full, that lasts until a reload.

const PREFIX = "kosyak/";
const unsaved = new Map();

export function load(key) {
  return unsaved.get(key) ?? attempt(() => JSON.parse(localStorage.getItem(PREFIX + key)));
}

export function save(key, value) {
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}

export const survivesReload = (key) => !unsaved.has(key);

export function remove(key) {
  unsaved.delete(key);
  attempt(() => localStorage.removeItem(PREFIX + key));
}

export function keys() {
  const stored = (attempt(() => Object.keys(localStorage)) ?? [])
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => key.slice(PREFIX.length));
  return [...new Set([...stored, ...unsaved.keys()])];
}

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}
