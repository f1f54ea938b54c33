(function ({ notice }) {
  /**
   * @typedef {{items: unknown[], offset: number, hasMore: boolean}} Page
   * @typedef {{items: unknown[], total?: number, more?: boolean}} Reply
   */

  /**
   * Finds the items of a page, and what it says about the rest.
   * @param {unknown} page
   * @returns {Reply}
   */
  function read(page) {
    if (Array.isArray(page)) return { items: page };
    if (typeof page !== "object" || page === null) {
      throw new TypeError(`paginate: the callback must return an array or an object holding one, but returned ${page === null ? "null" : typeof page}`);
    }
    const lists = Object.keys(page).filter((key) => Array.isArray(page[key]));
    if (lists.length === 0) {
      throw new TypeError(`paginate: the page holds no array; its keys are: ${Object.keys(page).join(", ")}. Return the array from the callback`);
    }
    if (lists.length > 1 && !lists.includes("items")) {
      throw new TypeError(`paginate: the page holds several arrays (${lists.join(", ")}). Return the right one from the callback`);
    }
    return {
      items: lists.length === 1 ? page[lists[0]] : page.items,
      total: [page.total_count, page.totalCount, page.total].find(Number.isInteger),
      more: [page.has_more, page.hasMore].find((flag) => typeof flag === "boolean"),
    };
  }

  /**
   * Tells whether a page came twice. Equal plain values, such as a page of
   * zeros, prove nothing.
   * @param {unknown[]} a
   * @param {unknown[]} b
   */
  function repeats(a, b) {
    if (a.length !== b.length || a.every((item) => item === a[0] && typeof item !== "object")) return false;
    return a.every((item, i) => JSON.stringify(item) === JSON.stringify(b[i]));
  }

  const stuck = () => new Error("paginate: the same page came back for another offset. Pass offset and limit on to the call, under the names that it takes");

  /**
   * @param {(offset: number, limit: number) => unknown} fetchPage
   * @param {{limit?: number, maxItems?: number, offset?: number} | number} [options]
   * @returns {AsyncIterableIterator<Page>}
   */
  function paginate(fetchPage, options) {
    if (typeof fetchPage !== "function" || /^(async)?\s*(function[^(]*)?\(\s*\{/.test(fetchPage)) {
      throw new TypeError("paginate takes a function of two numbers, as in paginate((offset, limit) => service.list({ offset, limit }))");
    }
    let { limit = 100, maxItems = Infinity, offset = 0, ...others } = typeof options === "number" ? { limit: options } : (options ?? {});
    if (Object.keys(others).length > 0) {
      throw new TypeError(`paginate has no option ${Object.keys(others)[0]}; it takes limit (the page size), maxItems and offset`);
    }
    if (!Number.isInteger(limit) || limit < 1 || !Number.isInteger(offset) || offset < 0 || !(maxItems >= 0)) {
      throw new RangeError("paginate: limit must be a whole number from 1, and maxItems and offset from 0");
    }
    let room = Math.floor(maxItems);
    let done = room === 0;
    let previous = [];
    /** @type {Reply | undefined} */
    let ahead;

    const fetchAt = async (at) => read(await fetchPage(at, limit));

    // A short page is no proof of the end: services cap the limit silently.
    async function lookAhead(items) {
      let failure;
      try {
        const next = await fetchAt(offset + items.length);
        if (!repeats(items, next.items)) return next;
      } catch (error) {
        if (error?.code !== "INVALID_ARGUMENTS") throw error;
        failure = error;
      }
      // A callback that works out page numbers can only start at a multiple of limit.
      const next = await fetchAt(offset + limit);
      if (next.items.length > 0) throw failure ?? stuck();
      return next;
    }

    /** @returns {Promise<IteratorResult<Page>>} */
    async function advance() {
      if (done) return { done, value: undefined };
      done = true;
      const { items, total, more } = ahead ?? (await fetchAt(offset));
      ahead = undefined;
      if (items.length === 0) {
        if (more || total > offset) notice(`paginate: the page at offset ${offset} was empty although the service reports more, so the list may be incomplete.`);
        return { done, value: undefined };
      }
      if (repeats(previous, items)) throw stuck();

      // A total that equals one full page may count that page only.
      const counted = total > items.length || (total === items.length && total < limit);
      let hasMore = items.length > room || (more ?? (counted ? offset + items.length < total : undefined));
      if (hasMore === undefined && items.length < limit) {
        ahead = await lookAhead(items);
        hasMore = ahead.items.length > 0;
      }
      const page = { items: items.slice(0, room), offset, hasMore: hasMore ?? true };
      previous = items;
      offset += items.length;
      room -= page.items.length;
      done = !page.hasMore || room === 0;
      return { done: false, value: page };
    }

    let turn = Promise.resolve();
    return {
      next: () => (turn = turn.then(advance)),
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  /**
   * @param {AsyncIterable<Page | unknown[]>} pages
   * @returns {Promise<unknown[]>}
   */
  async function collectPages(pages, options) {
    pages = typeof pages === "function" ? paginate(pages, options) : await pages;
    if (typeof pages !== "object" || !(pages?.[Symbol.asyncIterator] ?? pages?.[Symbol.iterator])) {
      throw new TypeError("collectPages takes the result of paginate(…)");
    }
    const all = [];
    for await (const page of pages) {
      for (const item of read(page).items) all.push(item);
    }
    return all;
  }

  return { paginate, collectPages };
})
