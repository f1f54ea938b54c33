(function ({ parseURL, decodeUTF8 }) {
  /** @param {string} text @returns {string} */
  const encode = (text) => encodeURIComponent(text.toWellFormed())
    .replace(/[!'()~]/g, (mark) => "%" + mark.charCodeAt(0).toString(16).toUpperCase())
    .replaceAll("%20", "+");

  /** Unlike decodeURIComponent, leaves a stray % alone. @param {string} text @returns {string} */
  const decode = (text) => text.replaceAll("+", " ")
    .replace(/(%[0-9a-f]{2})+/gi, (run) => decodeUTF8(Uint8Array.fromHex(run.replaceAll("%", "")).buffer));

  /** @param {string} query @returns {[string, string][]} */
  const parseQuery = (query) => query.replace(/^\?/, "").split("&").filter(Boolean).map((pair) => {
    const at = pair.includes("=") ? pair.indexOf("=") : pair.length;
    return [decode(pair.slice(0, at)), decode(pair.slice(at + 1))];
  });

  /**
   * Ties parameters to their URL.
   * @type {(params: URLSearchParams, query: string, onChange: (query: string) => void) => void}
   */
  let attach;

  class URLSearchParams {
    #pairs;
    #onChange;

    static {
      attach = (params, query, onChange) => {
        params.#pairs = parseQuery(query);
        params.#onChange = onChange;
      };
    }

    /** @param {string | Iterable<[string, string]> | Record<string, string>} [init] */
    constructor(init) {
      if (typeof init !== "object" || init === null) {
        this.#pairs = parseQuery(String(init ?? ""));
        return;
      }
      this.#pairs = Array.from(init[Symbol.iterator] ? init : Object.entries(init), (pair) => {
        if (typeof pair !== "object" || pair.length !== 2) throw new TypeError("URLSearchParams: each pair must be [name, value]");
        return [String(pair[0]), String(pair[1])];
      });
    }

    #update(pairs) {
      this.#pairs = pairs;
      this.#onChange?.(this.toString());
    }

    #matcher(name, value) {
      return (pair) => pair[0] === String(name) && (value === undefined || pair[1] === String(value));
    }

    get size() { return this.#pairs.length; }
    get(name) { return this.getAll(name)[0] ?? null; }
    getAll(name) { return this.#pairs.filter(this.#matcher(name)).map((pair) => pair[1]); }
    has(name, value) { return this.#pairs.some(this.#matcher(name, value)); }
    append(name, value) { this.#update([...this.#pairs, [String(name), String(value)]]); }
    delete(name, value) { this.#update(this.#pairs.filter((pair) => !this.#matcher(name, value)(pair))); }

    set(name, value) {
      const first = this.#pairs.findIndex(this.#matcher(name));
      const others = this.#pairs.filter((pair) => pair[0] !== String(name));
      this.#update(others.toSpliced(first < 0 ? others.length : first, 0, [String(name), String(value)]));
    }

    sort() { this.#update(this.#pairs.toSorted(([a], [b]) => (a > b) - (a < b))); }
    entries() { return this.#pairs.map((pair) => [...pair]).values(); }
    keys() { return this.#pairs.map((pair) => pair[0]).values(); }
    values() { return this.#pairs.map((pair) => pair[1]).values(); }
    forEach(visit, thisArg) { for (const [name, value] of this) visit.call(thisArg, value, name, this); }
    [Symbol.iterator]() { return this.entries(); }
    toString() { return this.#pairs.map((pair) => pair.map(encode).join("=")).join("&"); }
  }

  const parse = (url, base) => (base !== undefined && String(base) === "" ? null : parseURL(String(url), String(base ?? ""), "", ""));

  class URL {
    #parts;
    #params = new URLSearchParams();

    static {
      for (const name of ["protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"]) {
        Object.defineProperty(this.prototype, name, {
          enumerable: true,
          configurable: true,
          get() { return this.#parts[name]; },
          set(value) { this.#adopt(parseURL(this.href, "", name, String(value))); },
        });
      }
    }

    /** @param {string | URL} url @param {string | URL} [base] */
    constructor(url, base) {
      this.#adopt(parse(url, base), url);
    }

    #adopt(parts, url) {
      if (parts === null) throw new TypeError(`Invalid URL: ${url}`);
      this.#parts = parts;
      attach(this.#params, parts.search, (query) => (this.#parts = parseURL(this.href, "", "search", query)));
    }

    static canParse(url, base) { return parse(url, base) !== null; }
    static parse(url, base) { return URL.canParse(url, base) ? new URL(url, base) : null; }
    get href() { return this.#parts.href; }
    set href(url) { this.#adopt(parse(url), url); }
    get origin() { return /^(https?|wss?|ftp):$/.test(this.protocol) ? `${this.protocol}//${this.host}` : "null"; }
    get searchParams() { return this.#params; }
    toString() { return this.href; }
    toJSON() { return this.href; }
  }

  return { URL, URLSearchParams };
})
