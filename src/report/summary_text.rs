//! The report for a terminal and for a spreadsheet.

use super::words::{about, inert, number};
use super::{Report, ReportRow, Totals, VERDICTS, text};

impl Report {
    pub fn text(&self) -> String {
        let from = self.plot.from.strftime("%Y-%m-%d %H:%M:%S UTC");
        if self.rows.is_empty() {
            return format!("No calls since {from}.\n");
        }
        let cells = |key: &str, incidents: String, totals: Totals| {
            let Totals { calls, spared, spared_by_slowing, would_spare, .. } = totals;
            let (by_slowing, would_spare) = (about(spared_by_slowing), about(would_spare));
            [key.into(), incidents, number(calls), number(spared), by_slowing, would_spare]
        };
        let rows = self.rows.iter().map(|row| cells(&row.key, number(row.incidents), row.totals));
        let total = cells("total", String::new(), self.plot.total);
        let key = self.by.as_str().to_uppercase();
        let header = [&key, "INCIDENTS", "CALLS", "SPARED", "BY SLOWING", "WOULD SPARE"];
        let (table, notes) = (text::columns(header, rows.chain([total])), self.notes().join("\n"));
        format!("Calls since {from}:\n\n{table}\n{notes}\n")
    }

    /// What a reader needs to know of the table.
    pub fn notes(&self) -> Vec<&'static str> {
        let notes = [
            (true, "A spared call is one that noopgate answered itself. A ~ marks an estimate."),
            (
                self.plot.total.spared_by_slowing > 0,
                "\"By slowing\" is the calls that slowed loops had no time to send.",
            ),
            (
                self.plot.total.would_spare > 0,
                "\"Would spare\" is what enforce mode would have spared, where the mode was observe.",
            ),
            (
                self.by.needs_resources(),
                "Only resources with an incident are counted one by one; the rest are (other).",
            ),
            (self.may_lack_counts, "Counts may be missing, since the store has run out of memory."),
        ];
        notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
    }

    pub fn csv(&self) -> String {
        let verdicts = VERDICTS.map(|verdict| verdict.as_str()).join(",");
        let header = format!(
            "key,calls,spared,would_spare,spared_by_slowing,delayed,incidents,{verdicts}\r\n"
        );
        let line = |ReportRow { key, totals, incidents }: &ReportRow| {
            let Totals { calls, spared, would_spare, spared_by_slowing, delayed, by_verdict } =
                *totals;
            let numbers = [calls, spared, would_spare, spared_by_slowing, delayed, *incidents];
            let numbers = numbers.into_iter().chain(VERDICTS.map(|verdict| by_verdict.of(verdict)));
            format!(
                "{}{}\r\n",
                text_cell(key),
                numbers.map(|n| format!(",{n}")).collect::<String>()
            )
        };
        [header].into_iter().chain(self.rows.iter().map(line)).collect()
    }
}

/// A spreadsheet runs a cell that starts like a formula, even a quoted one.
fn text_cell(text: &str) -> String {
    let text = inert(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    format!("\"{}{}\"", if is_formula { "'" } else { "" }, text.replace('"', "\"\""))
}
