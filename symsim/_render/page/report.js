// Wires the page together.

function toggleTheme() {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
}

async function copy(row, button) {
  try {
    await navigator.clipboard.writeText(row.dataset.copy);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(row.querySelector("span"));
    button.textContent = "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// Paper has nothing to click on, so all is unfolded for it but the long list of checked files.
function unfoldForPrint() {
  const isChecked = (fold) => fold.matches("#extent > :last-child");
  const folded = [...document.querySelectorAll("details:not([open], .symsim-more)")].filter((fold) => !isChecked(fold));
  for (const fold of folded) fold.open = true;
  addEventListener("afterprint", () => folded.forEach((fold) => (fold.open = false)), { once: true });
}

byId("theme").addEventListener("click", toggleTheme);
addEventListener("beforeprint", unfoldForPrint);
for (const row of document.querySelectorAll("[data-copy]")) {
  row.append(element("button", { type: "button", class: "copy", click: (event) => copy(row, event.target) }, "Copy"));
}
if (byId("data")) new Explorer(JSON.parse(byId("data").textContent));
