// Every list of pairs shows the same one. Without scripts, the first pair stays.
const lists = document.querySelectorAll(".choice select");

for (const list of lists) {
  list.closest("label").hidden = false;
  list.addEventListener("change", () => {
    for (const other of lists) other.value = list.value;
    for (const pair of document.querySelectorAll(".pair")) pair.hidden = pair.dataset.pair !== list.value;
  });
}
