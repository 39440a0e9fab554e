// Lists what is cut off or covered on the screen as it is now. Evaluated in the page.
() => {
  const faults = [];
  const top = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  const shown = (selector) =>
    [...top.querySelectorAll(selector)].filter(
      (each) => each.checkVisibility() && each.getBoundingClientRect().width > 1,
    );
  const blame = (element, fault) =>
    faults.push(`${fault}: ${element.className || element.tagName} ${element.textContent}`.slice(0, 90));
  const isOnScreen = ({ left, right, top, bottom }) =>
    left >= -1 && top >= -1 && right <= innerWidth + 1 && bottom <= innerHeight + 1;

  const { scrollWidth, scrollHeight } = document.documentElement;
  if (scrollWidth > screen.width) faults.push("the page scrolls sideways");
  if (document.querySelector(".board, .review") && scrollHeight > innerHeight)
    faults.push("the table scrolls");

  for (const control of shown("button, a, input, select, summary")) {
    if (control.closest(".content, .welcome")) control.scrollIntoView({ block: "center" });
    else scrollTo(0, 0);
    const box = control.getClientRects()[0];
    const onTop = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    if (!isOnScreen(box)) blame(control, "off the screen");
    else if (!control.contains(onTop)) blame(control, "covered");
  }
  for (const scroller of [document.documentElement, ...shown(".content")]) scroller.scrollTop = 0;

  // Only a person's own long name may be shortened, and the test's long names are all of one letter.
  for (const element of shown("bdi, button, a, p, h2, th, td, .standing, .content, .name")) {
    const isClipped = getComputedStyle(element).overflowY === "hidden";
    const spills =
      element.scrollWidth > element.clientWidth + 1 ||
      (isClipped && element.scrollHeight > element.clientHeight + 2);
    const mayBe = element.matches(".stack") || (element.matches("bdi") && /ШШШ/.test(element.textContent));
    if (spills && element.clientWidth && !mayBe) blame(element, "cut off");
  }

  for (const { firstChild: text, parentElement } of shown("bdi"))
    for (const { index, 0: word } of text.data.matchAll(/\p{L}+/gu)) {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      const lines = new Set([...range.getClientRects()].map((box) => Math.round(box.top)));
      if (lines.size > 1) blame(parentElement, "broken inside a word");
    }

  const apart = shown(
    ".plaque, .pile, .aside span, .table-note, .warning, .status, .countdown, .log p:last-child, " +
      ".prompt button, .hand, .result, #notice, .tag, .plaque .host, #call, header .button, #home, .story",
  ).filter((each) => !each.matches(".card") && (each.textContent || each.matches(".pile")));
  apart.forEach((one, index) => {
    const a = one.getBoundingClientRect();
    if (!isOnScreen(a)) blame(one, "off the screen");
    for (const other of apart.slice(index + 1).filter((each) => !one.contains(each))) {
      const b = other.getBoundingClientRect();
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (across > 2 && down > 2) blame(one, `overlaps ${other.className || other.id}`);
    }
  });
  return faults;
}
