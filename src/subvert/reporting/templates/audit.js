const search = document.getElementById("search");
const examples = [...document.querySelectorAll("#examples article")];
const count = document.getElementById("count");
const more = document.getElementById("more");
const FIRST = 5, PAGE = 30;
let most = FIRST;

function show() {
  const words = search.value.toLowerCase().split(/\s+/);
  let matches = 0;
  for (const example of examples) {
    const text = example.textContent.toLowerCase().replaceAll("␣", " ");
    const match = words.every((word) => text.includes(word));
    matches += match;
    example.hidden = !match || matches > most;
  }
  count.textContent = `${Math.min(matches, most)} of ${examples.length}`;
  more.hidden = matches <= most;
}

search.addEventListener("input", () => { most = PAGE; show(); });
more.addEventListener("click", () => { most = Infinity; show(); });
show();
