// What keeps a person from reading the page at its present width, or from using it by keyboard.
() => {
  const SMALLEST_LETTERS = 10;
  const faults = new Set();
  const named = (element) => `<${element.localName}> "${(element.textContent.trim() || element.name || "").slice(0, 40)}"`;
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility({ visibilityProperty: true }));
  const leaves = (inner, outer) => {
    const [box, frame] = [inner.getBoundingClientRect(), outer.getBoundingClientRect()];
    return Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom) > 2;
  };

  const width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) {
    const widest = shown("body *").findLast((element) => element.getBoundingClientRect().right > width && !element.closest(".scroll *"));
    faults.add(`the page is wider than the screen${widest ? `, at ${named(widest)}` : ""}`);
  }

  for (const drawing of shown("svg.chart, svg.graph")) {
    for (const label of drawing.querySelectorAll("text, foreignObject :is(a, .badge, button)")) {
      if (!label.textContent.trim() || !label.checkVisibility({ opacityProperty: true })) continue;
      const size = parseFloat(getComputedStyle(label).fontSize) * drawing.getScreenCTM().a;
      if (size < SMALLEST_LETTERS) faults.add(`a drawing has letters of ${size.toFixed(0)} px`);
      const isShortened = label.textContent.trim().endsWith("…") || label.scrollWidth > label.clientWidth + 1 && label instanceof HTMLElement;
      if (isShortened || leaves(label, label.closest("foreignObject") ?? drawing)) faults.add(`${named(label)} is cut off`);
    }
  }
  for (const element of shown("main *")) {
    if (getComputedStyle(element).textOverflow === "ellipsis" && element.scrollWidth > element.clientWidth) {
      faults.add(`${named(element)} is cut off`);
    }
  }

  for (const control of shown("a[href], button, input, select, textarea, summary")) {
    if (control.matches(":disabled, [aria-hidden=true]")) continue;
    control.focus({ preventScroll: true });
    if (document.activeElement !== control || control.tabIndex !== 0) faults.add(`Tab does not reach ${named(control)}`);
    else if (getComputedStyle(control).outlineStyle === "none") faults.add(`${named(control)} does not show the focus`);
  }
  return [...faults];
}
