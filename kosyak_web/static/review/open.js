// The ways into a review. The record travels in the history entry, so a reload keeps it.

import { openDialog } from "../dialog.js";
import { button, html } from "../dom.js";
import { words } from "../language/index.js";
import { REVIEW } from "../links.js";
import { BadRecord, decode, MOST_RECORD_BYTES, readRecord } from "./record.js";

/** `record` is its text. From a table, `origin` has `viewerSeat`, `placeId` and the game's `number`. */
export function openReview(record, origin) {
  try {
    readRecord(record);
  } catch (error) {
    return refuse(error);
  }
  const method = location.hash === REVIEW ? "replaceState" : "pushState";
  history[method]({ record, ...origin, openedAt: Date.now() }, "", REVIEW);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function acceptDroppedRecords() {
  const hasFiles = ({ dataTransfer }) => dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    openFile(event.dataTransfer.files[0]);
  });
}

/** For a phone or a keyboard, which cannot drop a file. */
export function recordChooser() {
  const onchange = async () => {
    if (input.files.length) await openFile(input.files[0]);
    input.value = "";
  };
  const input = html("input", { type: "file", hidden: true, onchange });
  return [button(words.review.choose, () => input.click(), "plain"), input];
}

async function openFile(file) {
  try {
    if (file.size > MOST_RECORD_BYTES) throw new BadRecord("tooLarge");
    openReview(decode(new Uint8Array(await file.arrayBuffer())));
  } catch (error) {
    refuse(error);
  }
}

function refuse({ kind = "notRecord", step }) {
  const problem = html("p", { role: "alert" }, words.review.problems[kind](step));
  openDialog(words.review.cannotOpen, problem).classList.add("narrow");
}
