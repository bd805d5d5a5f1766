// Every list of pairs shows the same one. Without scripts, the first pair stays.
const lists = document.querySelectorAll(".choice select");

for (const list of lists) {
  list.closest("label").hidden = false;
  list.addEventListener("change", () => {
    for (const other of lists) {
      const same = [...other.options].find((option) => option.value === list.value);
      if (same) other.value = same.value;
      for (const pair of other.closest(".choice").querySelectorAll(".pair")) pair.hidden = pair.dataset.pair !== other.value;
    }
  });
}
