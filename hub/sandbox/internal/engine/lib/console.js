(function ({ show, print }) {
  /**
   * Joins values with spaces, after filling the placeholders of the first.
   * @param {unknown[]} values
   * @returns {string}
   */
  function line(values) {
    if (typeof values[0] !== "string" || values.length === 1) return values.map((value) => show(value)).join(" ");
    const rest = values.slice(1);
    const first = values[0].replace(/%[sdifjoOc%]/g, (mark) => {
      if (mark === "%%") return "%";
      if (rest.length === 0) return mark;
      const value = rest.shift();
      if (mark === "%c") return "";
      if (mark === "%i") return show(parseInt(value));
      return show((mark === "%d" || mark === "%f") && typeof value !== "bigint" ? Number(value) : value);
    });
    return [first, ...rest.map((value) => show(value))].join(" ");
  }

  /**
   * Prints rows with their columns between bars.
   * @param {unknown} data
   * @param {string[]} [columns]
   */
  function table(data, columns) {
    if (typeof data !== "object" || data === null) return log(data);
    const rows = (data instanceof Map ? [...data] : Object.entries(data instanceof Set ? [...data] : data))
      .map(([index, row]) => [index, typeof row === "object" && row !== null ? row : { value: row }]);
    columns ??= [...new Set(rows.flatMap(([, row]) => Object.keys(row)))];
    const cells = rows.map(([index, row]) => [show(index), ...columns.map((column) => (column in row ? show(row[column]) : ""))]);
    print([["(index)", ...columns], ...cells].map((row) => row.join(" | ")).join("\n"));
  }

  const log = (...values) => void print(line(values));
  const labelled = (label) => (...values) => void print(`${label}: ${line(values)}`);
  const group = (...values) => (values.length > 0 ? log(...values) : undefined);
  const counts = new Map();
  const starts = new Map();
  const elapsed = (label = "default") => log(`${label}: ${Date.now() - starts.get(label)}ms`);

  const console = {
    log, info: log, debug: log, trace: log, table, group, groupCollapsed: group,
    warn: labelled("warn"),
    error: labelled("error"),
    dir: (value) => log(value),
    assert: (holds, ...values) => (holds ? undefined : labelled("Assertion failed")(...values)),
    count: (label = "default") => log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
    countReset: (label = "default") => void counts.delete(label),
    time: (label = "default") => void starts.set(label, Date.now()),
    timeLog: elapsed,
    timeEnd: elapsed,
    groupEnd() {},
    clear() {},
  };
  return { console };
})
