// Every page works without this. It saves a click here and there, and keeps pages up to date.
"use strict";

let byPointer = false;
addEventListener("pointerdown", () => (byPointer = true));
addEventListener("keydown", () => (byPointer = false));

// A list that is being walked with the arrow keys must not reload the page at each step.
addEventListener("change", ({ target }) => {
  if (byPointer && target.matches("form.filters select")) target.form.requestSubmit();
});

addEventListener("click", ({ target }) => {
  if (target.closest("[data-back]")) history.back();
  if (target.closest("[data-print]")) print();
});

// A form that came back is shown at its own page's address, so that a reload does not send it again.
const returnedTo = document.querySelector("[data-address]")?.dataset.address;
if (returnedTo) history.replaceState(null, "", returnedTo);

// Back cannot fetch a page that was the answer to a form, so it is sent to the page where that form began.
// Not before the next form is sent: until then, a reload brings back what was typed.
const began = document.body.dataset.began;
if (began) addEventListener("submit", () => history.replaceState(null, "", began));

// A form that waited for a login goes on by itself.
document.querySelector("form[data-send]")?.requestSubmit();

// Each showing of a form has a new id, which is no change to the page.
const contentOf = (page) => page?.innerHTML.replace(/name="form-id" value="[^"]*"/g, "");

// A page with data-live="SECONDS" is fetched again, unless someone is typing in it.
async function refresh() {
  const page = document.getElementById("page");
  const typed = [...page.querySelectorAll("input:not([type=hidden]), textarea")].some(
    (field) => field.value !== field.defaultValue || field.closest("[data-returned]"),
  );
  if (document.hidden || typed || document.activeElement.matches("select, input, textarea")) return;
  let fresh = null;
  try {
    const answer = await fetch(location.href, { headers: { "Mspp-Refresh": "1" } });
    if (answer.ok) fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("page");
  } catch {
    // Told below.
  }
  document.body.classList.toggle("out-of-touch", !fresh);
  if (!fresh || contentOf(fresh) === shown) return;
  shown = contentOf(fresh);
  const stops = () => [...page.querySelectorAll("a, button, summary, [tabindex]")];
  const scrollers = () => [...page.querySelectorAll(".scroll")];
  const name = (stop) => stop.getAttribute("aria-label") ?? stop.getAttribute("href") ?? stop.textContent;
  const focus = page.contains(document.activeElement) && name(document.activeElement);
  const scrolled = scrollers().map((box) => [box.scrollLeft, box.scrollTop]);
  const open = [...page.querySelectorAll("details")].map((fold) => fold.open);
  page.replaceChildren(...fresh.childNodes);
  page.querySelectorAll("details").forEach((fold, index) => (fold.open = open[index] ?? fold.open));
  scrollers().forEach((box, index) => box.scrollTo(...(scrolled[index] ?? [0, 0])));
  if (focus) stops().find((stop) => name(stop) === focus)?.focus({ preventScroll: true });
}

let shown = contentOf(document.getElementById("page"));

(function keepLive() {
  const seconds = document.querySelector("[data-live]")?.dataset.live;
  if (seconds) setTimeout(() => refresh().finally(keepLive), seconds * 1000);
})();

addEventListener("visibilitychange", () => document.querySelector("[data-live]") && refresh());
