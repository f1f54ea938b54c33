(function ({ notice, callCount, latestResult }) {
  /**
   * @typedef {{items: unknown[], offset: number, hasMore: boolean}} Page
   * @typedef {{items: unknown[], total?: number, more?: boolean, cursor?: boolean}} Reply
   */

  const cursorKey = /^next_?(page_?)?(cursor|token)$/i;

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
    const cursor = Object.keys(page).find((key) => cursorKey.test(key));
    return {
      cursor: cursor === undefined ? undefined : Boolean(page[cursor]),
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

  const stuck = () =>
    new Error("paginate: the same page came back for another offset. Pass offset and limit on to the call, under the names that it takes; if it takes a cursor, use a do…while loop");

  /**
   * Tells whether a callback gave fewer items than its call did,
   * other than by cutting its page out of a whole list.
   * @param {unknown} result
   * @param {number} count
   * @param {number} offset
   * @param {number} limit
   */
  function filtered(result, count, offset, limit) {
    const lists = Array.isArray(result) ? [result] : Object.values(result ?? {}).filter(Array.isArray);
    return lists.length === 1 && count < lists[0].length && count !== lists[0].slice(offset, offset + limit).length;
  }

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
    if (/^(async\b)?\s*(function[^(]*)?\(?\s*page(_?(no|num|number|index))?\s*(,|\)|=)/i.test(fetchPage)) {
      notice("paginate gives its callback an offset in items, not a page number, so pages may have been skipped. Use page: offset / limit + 1.");
    }
    let room = Math.floor(maxItems);
    let done = room === 0;
    let first;
    /** @type {Reply} */
    let previous = { items: [] };
    let toldOfFilter = false;
    /** @type {Reply | undefined} */
    let ahead;

    async function fetchAt(at) {
      const [calls, earlier] = [callCount(), latestResult()];
      const page = await fetchPage(at, limit);
      const reply = read(page);
      const result = latestResult();
      const ownResult = callCount() === calls + 1 && result !== earlier && typeof result === "object";
      if (ownResult && result !== page && !toldOfFilter && filtered(result, reply.items.length, at, limit)) {
        toldOfFilter = true;
        notice("paginate counts the items that its callback returns, so filtering there repeats or loses items. Return the whole page, and filter after collectPages.");
      }
      return reply;
    }

    // A short page is no proof of the end: services cap the limit silently.
    async function lookAhead({ items, cursor }) {
      let failure;
      try {
        const next = await fetchAt(offset + items.length);
        if (!repeats(items, next.items)) return next;
        if (cursor === false) return { items: [] };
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
      const reply = ahead ?? (await fetchAt(offset));
      const { items, total } = reply;
      // A callback that follows cursors would start again after the last.
      const more = reply.more ?? (previous.cursor && !reply.cursor ? false : undefined);
      ahead = undefined;
      if (items.length === 0) {
        if (more || reply.cursor || previous.more || total > offset) notice(`paginate: the page at offset ${offset} was empty although the service reports more, so the list may be incomplete.`);
        return { done, value: undefined };
      }
      if (repeats(previous.items, items) || (first && repeats(first, items) && new Set(items).size === items.length)) throw stuck();
      first ??= items;

      // A total that equals one full page may count that page only.
      const counted = total > items.length || (total === items.length && total < limit);
      let hasMore = items.length > room || (more ?? (counted ? offset + items.length < total : undefined));
      if (hasMore === undefined && items.length < limit) {
        ahead = await lookAhead(reply);
        hasMore = ahead.items.length > 0;
      }
      const page = { items: items.slice(0, room), offset, hasMore: hasMore ?? true };
      previous = reply;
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
   * @param {{maxItems?: number}} [options]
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
      if (all.length >= options?.maxItems) return all.slice(0, options.maxItems);
    }
    return all;
  }

  return { paginate, collectPages };
})
