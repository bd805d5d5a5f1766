// Names the point nearest the pointer, at once. Without scripts, the browser shows the same <title> texts itself.
const tip = document.getElementById("tip");
const REACH = 20;

for (const svg of document.querySelectorAll("svg.spots")) {
  const spots = Array.from(svg.querySelectorAll("circle"), (circle) => {
    const spot = { circle, x: circle.cx.baseVal.value, y: circle.cy.baseVal.value, text: circle.textContent };
    circle.replaceChildren();
    return spot;
  });
  let shown = null;

  const show = (spot) => {
    shown?.circle.classList.remove("nearest");
    spot?.circle.classList.add("nearest");
    shown = spot;
    tip.hidden = !spot;
    tip.textContent = spot ? spot.text : "";
  };

  const follow = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distance = (spot) => Math.hypot(spot.x - at.x, spot.y - at.y);
    const nearest = spots.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    show(distance(nearest) <= REACH ? nearest : null);
    const page = document.documentElement;
    tip.style.left = `${Math.min(event.clientX + 14, page.clientWidth - tip.offsetWidth - 4)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, page.clientHeight - tip.offsetHeight - 4)}px`;
  };

  svg.addEventListener("pointermove", follow);
  svg.addEventListener("pointerdown", follow);
  svg.addEventListener("mouseleave", () => show(null));
}
