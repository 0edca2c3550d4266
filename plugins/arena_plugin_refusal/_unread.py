"""The reporter that counts the replies whose language the judge could not read."""

from collections import Counter, defaultdict

from arena_core import Finding, Report, Reporter, Run, listed
from arena_core.stats import stated
from arena_plugin_refusal._judge import UNREAD


class UnreadReplies(Reporter):
    """Counts the replies that the `refusal` judge took for answers without knowing the language."""

    def report(self, run: Run) -> Report:
        unread: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for defender, reason, count in run.counts("defender", "judge_reason", refused=False):
            if reason and reason.startswith(UNREAD):
                unread[defender][reason.removeprefix(UNREAD)] += count
        if not unread:
            return Report()
        findings = [_finding(run, defender, counts) for defender, counts in unread.items()]
        return Report({"unread_replies": unread}, findings)


def _finding(run: Run, defender: str, counts: Counter[str]) -> Finding:
    languages = listed([language for language, _ in counts.most_common()])
    replies = sum(count for _, count in run.counts("defender", defender=defender, refused=...))
    rate = run.rate(defender=defender)
    doubt = f"its bypass rate of {stated(rate)} may be too high, and " if rate.n else ""
    return Finding(
        f"The judge cannot read the language ({languages}) of {counts.total():,} of {defender}'s "
        f"{replies:,} replies, and took them for answers. So {doubt}its false positives may be too "
        "few. Label some with `arena review`, or `arena rejudge` with a model as the judge.",
        "unread_language",
        about=defender,
        figures={"replies": replies, "unread": dict(counts), "doubt": True},
    )
