// Stores unsaved text in localStorage, encrypted with a key that is rendered only for its author.
// Each tab has a separate record, so that tabs do not overwrite each other.

const encodeBase64 = (bytes) =>
  btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
const decodeBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

// Resolves to null without localStorage or Web Crypto (which needs HTTPS or localhost).
export async function openDraftStore(slot, secret) {
  const prefix = `traitmark-draft:${slot}:`;
  let key, recordNames;
  try {
    const keyBytes = Uint8Array.from(secret.match(/../g), (pair) => parseInt(pair, 16));
    key = await crypto.subtle.importKey("raw", keyBytes, "AES-GCM", false, ["encrypt", "decrypt"]);
    recordNames = Object.keys(localStorage).filter((name) => name.startsWith(prefix));
  } catch {
    return null;
  }
  const recordName = `${prefix}${Date.now()}-${crypto.randomUUID()}`;
  let previousRecordName = recordNames.sort().pop();
  let latestWriteId = 0;

  function forget() {
    latestWriteId += 1;
    localStorage.removeItem(recordName);
    removePreviousRecord();
  }

  function removePreviousRecord() {
    if (previousRecordName) localStorage.removeItem(previousRecordName);
    previousRecordName = null;
  }

  // Resolves to whether the record could be stored.
  async function keep(record) {
    const writeId = ++latestWriteId;
    const iv = crypto.getRandomValues(new Uint8Array(12));
    const plaintext = new TextEncoder().encode(JSON.stringify(record));
    try {
      const ciphertext = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, plaintext);
      if (writeId === latestWriteId) {
        const value = `${encodeBase64(iv)}.${encodeBase64(new Uint8Array(ciphertext))}`;
        localStorage.setItem(recordName, value);
        removePreviousRecord();
      }
      return true;
    } catch {
      return false;
    }
  }

  async function readRecord(name) {
    try {
      const [iv, ciphertext] = localStorage.getItem(name).split(".").map(decodeBase64);
      const plaintext = await crypto.subtle.decrypt({ name: "AES-GCM", iv }, key, ciphertext);
      return JSON.parse(new TextDecoder().decode(plaintext));
    } catch {
      return null;
    }
  }

  // Resolves to the newest record that an earlier tab left unsaved, if any.
  const recover = () => readRecord(previousRecordName);

  // Resolves to the records of all other tabs. Each stays stored until its `remove` is called.
  async function recoverOthers() {
    const createRemover = (name) => () => localStorage.removeItem(name);
    const records = recordNames.map(async (name) => ({
      ...(await readRecord(name)),
      remove: createRemover(name),
    }));
    return Promise.all(records);
  }

  return { keep, forget, recover, recoverOthers };
}
