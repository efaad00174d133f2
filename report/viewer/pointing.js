// Pointing at a word or region, or focusing its score, shows its figures. A name in the text lights up its place.
function followPointer(root, tip, sheetOf) {
  const idsOf = ({ dataset: { word, region, marks } }) => (marks ?? word ?? region).split(" ").map(Number);
  let lit = null;

  function hide() {
    tip.hidden = true;
    lit?.point([]);
    lit = null;
  }

  function show(element, x, y) {
    const [sheet, ids] = [sheetOf(element), idsOf(element)];
    if (element.dataset.marks) (lit = sheet).point(ids);
    tip.hidden = false;
    tip.replaceChildren(...sheet.describe(ids[0]));
    tip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${y + tip.offsetHeight + 24 > innerHeight ? y - tip.offsetHeight - 28 : y + 18}px`;
  }

  function showFocused() {
    hide();
    const element = root.querySelector("[data-marks]:focus-visible");
    const box = element?.getBoundingClientRect();
    if (box?.bottom > 0 && box.top < innerHeight) show(element, box.left + box.width / 3, box.bottom - 14);
  }

  for (const type of ["pointermove", "click"])
    root.addEventListener(type, ({ target, clientX, clientY, detail }) => {
      const element = target.closest("[data-word], [data-region], [data-marks]");
      hide();
      if (!element?.isConnected) return;
      if (type === "click" && element.dataset.marks) sheetOf(element).reveal(idsOf(element)[0], true);
      if (type === "click" && !detail) showFocused(); // by the keyboard
      else show(element, clientX, clientY);
    });
  root.addEventListener("pointerleave", hide);
  root.addEventListener("focusin", showFocused);
  root.addEventListener("focusout", hide);
  root.addEventListener("keydown", hide);
  addEventListener("scroll", () => (lit ? showFocused() : hide()), { passive: true });
}
