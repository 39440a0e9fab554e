import { load, save } from "../storage.js";
import english from "./en.js";
import russian from "./ru.js";

const preferred = load("language") ?? navigator.languages.find((tag) => /^(en|ru)\b/.test(tag));

/** Every text of the page, in the language in use. */
export let words = preferred?.startsWith("ru") ? russian : english;

export function switchLanguage() {
  words = words === russian ? english : russian;
  save("language", words.code);
}
