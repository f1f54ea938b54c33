(function () {
  /** @param {object} target @param {string} key @param {unknown} value */
  const define = (target, key, value) => Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });

  /** @param {object} value */
  const isBoxed = (value) => [Number, String, Boolean, BigInt].some((type) => value instanceof type);

  /**
   * Returns what to write as JSON for an object that is more than its own
   * properties, or else the object itself.
   * @param {object} value
   * @returns {unknown}
   */
  function plain(value) {
    if (value instanceof Error) {
      const details = ["cause", "errors"].filter((key) => value[key] !== undefined).map((key) => [key, value[key]]);
      return { name: value.name, message: value.message, ...value, ...Object.fromEntries(details) };
    }
    if (value instanceof Map) {
      // Pairs, where keys would be lost or merged as property names.
      const names = new Set([...value.keys()].filter((key) => key === null || typeof key !== "object").map(String));
      return names.size === value.size ? Object.fromEntries(value) : [...value];
    }
    if (value instanceof RegExp) return String(value);
    if (isBoxed(value)) return value.valueOf();
    if (value instanceof ArrayBuffer) return [...new Uint8Array(value)];
    return typeof value[Symbol.iterator] === "function" ? [...value] : value;
  }

  /**
   * @param {unknown} value
   * @param {Map<object, object>} copies
   * @returns {unknown}
   */
  function clone(value, copies) {
    if (typeof value === "function" || typeof value === "symbol" || value instanceof Promise) {
      const error = new Error(`structuredClone cannot copy a ${value instanceof Promise ? "promise" : typeof value}`);
      throw Object.assign(error, { name: "DataCloneError" });
    }
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);
    const keep = (copy) => (copies.set(value, copy), copy);

    if (value instanceof Date) return keep(new Date(value.getTime()));
    if (value instanceof RegExp) return keep(new RegExp(value));
    if (isBoxed(value)) return keep(Object(value.valueOf()));
    if (value instanceof ArrayBuffer) return keep(value.slice(0));
    if (ArrayBuffer.isView(value)) return keep(new value.constructor(clone(value.buffer, copies), value.byteOffset, value.length ?? value.byteLength));
    if (value instanceof Map) {
      const copy = keep(new Map());
      for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies));
      return copy;
    }
    if (value instanceof Set) {
      const copy = keep(new Set());
      for (const item of value) copy.add(clone(item, copies));
      return copy;
    }
    if (value instanceof Error) {
      const type = [TypeError, RangeError, ReferenceError, SyntaxError, EvalError, URIError].find((type) => value instanceof type) ?? Error;
      const copy = keep(new type(value.message));
      if ("cause" in value) copy.cause = clone(value.cause, copies);
      return copy;
    }
    const copy = keep(Array.isArray(value) ? new Array(value.length) : {});
    for (const key of Object.keys(value)) define(copy, key, clone(value[key], copies));
    return copy;
  }

  /**
   * Array.fromAsync.
   * @param {AsyncIterable<unknown> | Iterable<unknown> | ArrayLike<unknown>} items
   * @param {(item: unknown, index: number) => unknown} [map]
   * @returns {Promise<unknown[]>}
   */
  async function fromAsync(items, map, thisArg) {
    const all = [];
    for await (const item of items[Symbol.asyncIterator] || items[Symbol.iterator] ? items : Array.from(items)) {
      all.push(map ? await map.call(thisArg, item, all.length) : item);
    }
    return all;
  }

  /**
   * Applies the second argument of JSON.parse.
   * @param {unknown} root
   * @param {(key: string, value: unknown) => unknown} reviver
   */
  function revive(root, reviver) {
    const walk = (holder, key) => {
      const value = holder[key];
      for (const inner of typeof value === "object" && value !== null ? Object.keys(value) : []) {
        const revived = walk(value, inner);
        if (revived === undefined) delete value[inner];
        else define(value, inner, revived);
      }
      return reviver.call(holder, key, value);
    };
    return walk({ "": root }, "");
  }

  /**
   * Stringifies again after a BigInt made the first try fail. BigInts have toJSON only during this call, so that
   * a replacer which handles them itself still sees them on the first try.
   * @param {typeof JSON.stringify} stringify
   * @returns {string}
   */
  function stringifyWithBigInts(stringify, value, replacer, space) {
    BigInt.prototype.toJSON = function () {
      return JSON.rawJSON(String(this));
    };
    try {
      return stringify(value, replacer, space);
    } finally {
      delete BigInt.prototype.toJSON;
    }
  }

  return { plain, fromAsync, revive, stringifyWithBigInts, structuredClone: (value) => clone(value, new Map()) };
})
