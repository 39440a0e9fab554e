// Links to copy or to scan.

import { keepOpen, openDialog } from "../dialog.js";
import { button, html, svg } from "../dom.js";
import { words } from "../language/index.js";
import { linkTo } from "../links.js";
import { riskTo } from "../places.js";

const QUIET_ZONE = 4;

export function openContinueElsewhere(place) {
  const text = words.share;
  const risk = riskTo(place);
  openLink(text.elsewhere, linkTo(place), [
    text.elsewhereEffect[place.role],
    risk && words.risks[risk],
  ]);
}

/** It stays until it is closed, since a new link cannot be shown a second time. */
export function openLink(title, link, sentences) {
  const picture = html("div", { class: "qr" });
  const beside = html(
    "div",
    {},
    linkRow(words.share.link, link),
    html("p", {}, sentences.filter(Boolean).join(" ")),
    localOnlyNote(),
  );
  keepOpen(openDialog(title, html("div", { class: "scannable" }, picture, beside)));
  qrCode(link).then(
    (code) => picture.append(code),
    () => picture.append(html("p", { class: "note" }, words.share.noQr)),
  );
}

export function linkRow(label, link, ...moreButtons) {
  const input = html("input", { readonly: true, value: link, onfocus: () => input.select() });
  const copy = button(words.share.copy, () => {
    input.select();
    // `navigator.clipboard` is missing on plain http.
    if (document.execCommand("copy")) copy.textContent = words.share.copied;
    copy.focus();
  });
  return html(
    "div",
    { class: "link" },
    html("label", {}, html("span", {}, label), input),
    html("div", {}, copy, moreButtons),
  );
}

export const localOnlyNote = () =>
  /^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname) &&
  html("p", { class: "note" }, words.share.localOnly);

/** The link goes in the request's body, as in any call, so that no proxy logs its token. */
async function qrCode(link) {
  const response = await fetch(new URL("qr", document.baseURI), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(link),
  });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const rows = await response.json();
  const size = rows.length + 2 * QUIET_ZONE;
  const runs = rows.flatMap((row, y) =>
    [...row.matchAll(/1+/g)].map(({ index, 0: run }) => `M${index} ${y}h${run.length}v1H${index}z`),
  );
  return svg(
    "svg",
    {
      viewBox: `${-QUIET_ZONE} ${-QUIET_ZONE} ${size} ${size}`,
      role: "img",
      "aria-label": words.share.qr,
    },
    svg("path", { d: runs.join("") }),
  );
}
