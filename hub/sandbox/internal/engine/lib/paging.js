(function ({ gap, follow }) {
  /**
   * @typedef {{items: unknown[], offset: number, hasMore: boolean}} Page
   * @typedef {{items: unknown[], total?: number, more?: boolean, cursor?: boolean}} Reply
   * @typedef {{args: string, lists: {list: unknown[], size: number}[]}} Call
   *   a call that the callback made: its arguments as JSON, and the lists in its result with their sizes on arrival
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
    new Error("paginate: the same page came back for another offset. Its callback gets (offset, limit, page): pass them on to the call, under the names that it takes; if it takes a cursor, use a do…while loop");

  /** Finds the arrays in a result that could be its page. @param {unknown} value @returns {Call["lists"]} */
  function listsIn(value, depth = 3) {
    const list = Array.isArray(value) ? value : value?.items;
    if (Array.isArray(list)) return [{ list, size: list.length }];
    return depth > 0 && typeof value === "object" && value !== null ? Object.values(value).flatMap((member) => listsIn(member, depth - 1)) : [];
  }

  /**
   * Tells whether the callback uses the offset as a page number. Since the page before, the offset grew by step. The
   * slip shows as an argument named like "page" that grew by as much, or any other that grew by step * limit.
   * @param {string} args @param {string} earlier the arguments for the page before
   * @param {number} step @param {number} limit
   */
  function skipsPages(args, earlier, step, limit) {
    // After the split, the numbers are at the odd indices.
    const [now, before] = [args, earlier].map((text) => text.toLowerCase().split(/([0-9]+)/));
    const isPage = (i) => /["?&]page_?(no|num|number|index)?[":=]+$/.test(now[i - 1]);
    return step > 1 && limit > 1 && now.some((n, i) => i % 2 === 1 && n - before[i] === (isPage(i) ? step : step * limit));
  }

  /**
   * @param {(offset: number, limit: number, page: number) => unknown} fetchPage
   * @param {{limit?: number, maxItems?: number, offset?: number} | number} [options]
   * @returns {AsyncIterableIterator<Page>}
   */
  function paginate(fetchPage, options) {
    if (typeof fetchPage !== "function") {
      throw new TypeError("paginate takes a function, as in paginate((offset, limit) => service.list({ offset, limit }))");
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
    let first;
    let number = offset / limit + 1; // of the page at offset
    /** @type {Reply} */
    let previous = { items: [] };
    /** @type {{at: number, calls: Call[]} | undefined} */
    let latest;
    let pagesByItself = false; // the callback cuts its pages out of one whole list
    let place; // which of the lists in a result held the items last time
    /** @type {Reply | undefined} the next page, if lookAhead has fetched it */
    let ahead;

    /** Runs the callback, and notes its calls before it can change their results. */
    async function ask(at) {
      /** @type {Call[]} */
      const calls = [];
      const page = await follow(() => fetchPage(at, limit, at > offset ? number + 1 : number), (args) => {
        const call = { args, lists: [] };
        calls.push(call);
        return (result) => (call.lists = listsIn(result));
      });
      if (calls[0] && latest?.calls[0] && skipsPages(calls[0].args, latest.calls[0].args, at - latest.at, limit)) {
        throw new Error("paginate gives its callback an offset in items, not a page number. That is its third argument: (offset, limit, page)");
      }
      latest = { at, calls };
      return { reply: read(page), calls };
    }

    // Fetches a page, and refuses it if the callback dropped or added items, which would make the next offset wrong.
    async function fetchAt(at) {
      const { reply, calls } = await ask(at);
      const count = reply.items.length;
      // Results often hold other empty lists, so an empty page must be the list itself or stand in its usual place.
      const fits = ({ lists }) => {
        const i = lists.findIndex(({ list, size }, i) => size === count && (count > 0 || list === reply.items || i === place));
        if (i >= 0) place = i;
        return i >= 0;
      };
      const differs = (call) => !fits(call) && call.lists.some(({ size }) => size > 0);
      if (pagesByItself || !calls.some(differs) || (count > 0 && calls.some(fits))) return reply;

      // The call that fetches the page is the first whose arguments change with the offset.
      const other = (await ask(at + limit)).calls;
      const paged = calls.find((call, i) => call.args !== other[i]?.args);
      pagesByItself = !paged;
      if (paged && differs(paged)) {
        throw new Error(`paginate: the callback returned ${count} of the ${Math.max(...paged.lists.map(({ size }) => size))} items of its page, which would repeat or lose items. Return the whole page, and filter after collectPages`);
      }
      return reply;
    }

    // Fetches the page after a short one, which need not be the last: services cap the limit silently.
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
      // When the cursor is gone the list has ended; asked again, such a callback would start from the beginning.
      const more = reply.more ?? (previous.cursor && !reply.cursor ? false : undefined);
      ahead = undefined;
      if (total < previous.total && previous.total > previous.items.length) {
        gap(`paginate: the list shrank from ${previous.total} to ${total} items while it was read, so some were skipped. Collect all pages first, and change the items afterwards.`);
      }
      if (items.length === 0) {
        if (more || reply.cursor || (previous.more && more === undefined) || total > offset) {
          throw new Error(`paginate: the page at offset ${offset} is empty although the service reports more. To take what there is, return only the array from the callback`);
        }
        return { done, value: undefined };
      }
      if (repeats(previous.items, items) || (first && repeats(first, items) && new Set(items).size === items.length)) throw stuck();
      first ??= items;

      // A total that equals the size of a full page may count that page only, so it is not trusted.
      const counted = total > items.length || (total === items.length && total < limit);
      let hasMore = items.length > room || (more ?? (counted ? offset + items.length < total : undefined));
      if (hasMore === undefined && items.length < limit) {
        ahead = await lookAhead(reply);
        hasMore = ahead.items.length > 0;
      }
      const page = { items: items.slice(0, room), offset, hasMore: hasMore ?? true };
      previous = reply;
      offset += items.length;
      number++;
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
