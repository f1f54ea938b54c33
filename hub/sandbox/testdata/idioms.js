// Seeded uses of what the sandbox does in its own way. The result must be the same as in Node.js.
let seed = 7;
const below = (n) => (seed = (seed * 48271) % 2147483647) % n;
const pick = (...choices) => choices[below(choices.length)];
const attempt = (f) => { try { return f(); } catch (e) { return e.name ?? e; } };
const describe = (list) => [list.length, Object.keys(list).map((i) => `${i}=${list[i]?.id ?? list[i]}`).join()];
const seen = [];
for (let round = 0; round < 600; round++) {
  const oddity = pick("", "", "", "hole", "undefined", "frozen", "sealed", "fixed length", "getter", "subclass");
  const make = () => {
    const list = (oddity === "subclass" ? class extends Array {} : Array).from({ length: pick(0, 2, 5, 40, 90) }, (_, id) => ({ id, key: below(6), at: [pick(-0, 0, 0.5, Infinity, -1)], text: `${below(20)}` }));
    if (list.length === 0) return list;
    if (oddity === "hole") delete list[1];
    if (oddity === "undefined") list[0] = undefined;
    if (oddity === "frozen") Object.freeze(list);
    if (oddity === "sealed") Object.seal(list);
    if (oddity === "fixed length") Object.defineProperty(list, "length", { writable: false });
    if (oddity === "getter") Object.defineProperty(list, 1, { get: () => ({ id: "got", key: 3, at: [0], text: "1" }), set() {}, enumerable: true, configurable: true });
    return list;
  };

  const sorted = make();
  const order = pick((a, b) => a.key - b.key, (x, y) => y.at[0] - x.at[0] || x.key - y.key, (a, b) => b.text - a.text, (a, b) => a.key - a.key,
    (a, b) => (b.key - a.key) / 10, (a, b) => `${a.key - b.key}`, () => NaN, () => { throw "thrown"; });
  seen.push(["sort", oddity, attempt(() => sorted.sort(order) === sorted), describe(sorted)]);

  const queue = make();
  const steps = Array.from({ length: 30 }, (_, id) => pick(
    () => queue.shift()?.id, () => queue.shift()?.id, () => queue.push({ id }), () => queue.unshift({ id }), () => queue.pop()?.id,
    () => queue.splice(1, 1).length, () => (queue.length = queue.length + pick(0, 0, 2)), () => queue.slice(0, 2).length,
  ));
  if (!["sealed", "fixed length"].includes(oddity)) seen.push(["shift", oddity, steps.map(attempt), describe(queue)]);

  const text = Array.from({ length: pick(3, 200) }, () => pick("ż", "ab", " ", "12", "😀", "\n")).join("");
  const pattern = new RegExp(pick("\\d+", "(a)(b)", "ż(?=a)", "[^ ]{3}"), pick("g", "gu", "gi", "y"));
  const found = [];
  for (let m; found.length < 40 && (m = pattern.exec(pick(text, text, text, text.replace("ż", "ó")))); ) {
    found.push([m.index, m[0].length, m.length, m.input === text, pattern.lastIndex, /żż/.test(text)].join());
  }
  seen.push(["exec", found]);

  const calls = [];
  const noisy = (name) => ({ toString: () => (calls.push(name), name), valueOf: () => "valueOf" });
  let built = pick("", 1, [1, 2], true, 2n, noisy("first"), Symbol("s"));
  const next = pick(2, "ż", noisy("second"));
  seen.push(["template", attempt(() => (built = `${built}${next}`)), attempt(() => (built = `<${next}${built}`)), attempt(() => `${next}`), calls]);
}
return seen.map((line) => JSON.stringify(line)).join("\n");
