// The forms work without this: each check gives a table one more empty row.
"use strict";
{
  const form = document.querySelector("form.editing");
  const source = document.querySelector(".source textarea");

  // What the panel shows is no longer what would be saved.
  const altered = () => {
    if (!form.elements.ticket.value) return;
    form.querySelector(".verdict").classList.add("altered");
    form.querySelector("[data-altered]").hidden = false;
    form.querySelector("[data-save]")?.setAttribute("disabled", "");
  };

  form?.querySelectorAll("[data-drop]").forEach((button) => (button.hidden = false));

  form?.addEventListener("input", ({ target }) => {
    if (target.name !== "comment") altered();
    const row = target.closest(".rows tbody tr");
    if (row && !row.nextElementSibling) {
      row.after(row.cloneNode(true));
      row.nextElementSibling.querySelectorAll("input").forEach((input) => (input.value = ""));
    }
  });

  form?.addEventListener("click", ({ target }) => {
    const row = target.closest("[data-drop]")?.closest("tr");
    if (!row) return;
    row.nextElementSibling.querySelector("input").focus();
    row.remove();
    altered();
  });

  if (source) {
    const numbers = document.querySelector("[data-numbers]");
    const count = () => (numbers.textContent = source.value.split("\n").map((_, index) => index + 1).join("\n"));
    const goTo = (line) => {
      const lines = source.value.split("\n");
      const start = lines.slice(0, line - 1).reduce((length, above) => length + above.length + 1, 0);
      source.focus();
      source.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
      source.scrollTop = ((line - 6) * parseFloat(getComputedStyle(source).lineHeight));
    };
    count();
    source.addEventListener("input", count);
    source.addEventListener("scroll", () => (numbers.scrollTop = source.scrollTop));
    for (const place of form.querySelectorAll("[data-line]")) {
      if (place.dataset.file !== source.dataset.name) continue;
      const button = Object.assign(document.createElement("button"), { type: "button", className: "small" });
      button.textContent = `Go to line ${place.dataset.line}`;
      button.addEventListener("click", () => goTo(Number(place.dataset.line)));
      place.replaceWith(button);
    }
    const wanted = Number(new URLSearchParams(location.search).get("line"));
    if (wanted && !form.elements.ticket.value) goTo(wanted);
  }
}
