import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { tryLock } from 'fs-native-extensions';

/**
 * Creates `folder` if need be and takes it for this process. Returns the function that releases it, or `undefined`
 * when it is taken. The operating system holds the lock, so a crash releases it too.
 */
export function lockFolder(folder: string): (() => void) | undefined {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return lockFile(join(folder, 'lock'));
}

/** The same for one file, which it creates and leaves empty. */
export function lockFile(path: string): (() => void) | undefined {
  const file = openSync(path, 'a+', 0o600);
  let held = false;
  try {
    held = tryLock(file);
  } finally {
    if (!held) closeSync(file);
  }
  if (!held) return undefined;
  return () => {
    if (held) closeSync(file);
    held = false;
  };
}
