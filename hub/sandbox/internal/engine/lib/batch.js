(function ({ show, gap, withdraw }) {
  /**
   * Waits for all tasks, whether they fail or not.
   * @template T
   * @param {Iterable<Promise<T> | (() => Promise<T>) | T>} tasks
   * @returns {Promise<{results: T[], errors: {index: number, error: string}[]}>}
   */
  async function batch(tasks) {
    if (tasks instanceof Promise) tasks = await tasks;
    if (typeof tasks !== "object" || typeof tasks?.[Symbol.iterator] !== "function") {
      throw new TypeError("batch takes one array of promises, as in batch(ids.map((id) => service.getItem({ id })))");
    }
    if (typeof arguments[1] === "function") {
      throw new TypeError("batch takes no callback. Write batch(items.map(callback))");
    }
    const started = Array.from(tasks, (task) => (typeof task === "function" ? Promise.try(task) : task));
    const results = [];
    let errors = [];
    for (let index = 0; index < started.length; index++) {
      try {
        results.push(await started[index]);
      } catch (reason) {
        errors.push({ index, error: typeof reason?.message === "string" ? reason.message : show(reason) });
      }
    }
    if (errors.length === 0) return { results, errors };

    // A script that never looks at errors would take part of the results for all.
    const unread = gap(`batch: ${errors.length} of ${started.length} failed, and the script did not read errors. The first: ${errors[0].error}`);
    return {
      results,
      get errors() {
        withdraw(unread);
        return errors;
      },
      set errors(value) {
        errors = value;
      },
    };
  }

  /**
   * Waits for the async callbacks of forEach. Each failure is rejected anew with no handler, which makes it a notice.
   * @param {Promise<unknown>[]} running
   */
  async function outlast(running) {
    for (const { status, reason } of await Promise.allSettled(running)) if (status === "rejected") Promise.reject(reason);
  }

  return { batch, outlast };
})
