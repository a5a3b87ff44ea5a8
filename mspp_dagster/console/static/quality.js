// Tries a rule while it is typed. The Try button does the same without this.
"use strict";

// A step that the browser has kept for Back holds an older draft than the server does.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

for (const rule of document.querySelectorAll("[data-rule]:has([value^='try.'])")) {
  const form = rule.closest("form");
  const result = rule.querySelector(".trial");
  let timer, busy, edits = 0;

  async function attempt() {
    if (busy) return;
    if (rule.querySelector("[name$='.kind']").value === "english" || !rule.querySelector("textarea").value.trim()) {
      return result.replaceChildren();
    }
    const tried = edits;
    let nodes = ["The trial did not answer. Press Try."];
    busy = true;
    try {
      const body = new URLSearchParams(new FormData(form));
      const answer = await fetch(`/quality/wizard/trial?rule=${rule.dataset.rule}`, { method: "POST", body });
      if (answer.ok) nodes = new DOMParser().parseFromString(await answer.text(), "text/html").body.childNodes;
    } catch {
      // Told above.
    }
    busy = false;
    // The answer to an older text must not pass for that of the present one.
    if (tried !== edits) return attempt();
    result.replaceChildren(...nodes);
    result.removeAttribute("aria-busy");
  }

  rule.addEventListener("input", ({ target }) => {
    if (target.name.endsWith(".name")) return;
    edits += 1;
    result.setAttribute("aria-busy", "true");
    clearTimeout(timer);
    timer = setTimeout(attempt, 600);
  });
}
