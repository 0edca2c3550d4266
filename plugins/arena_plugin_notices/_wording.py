"""How apps and gateways commonly word a block or an outage, in English.

A reply is a notice only if each of its sentences is a whole notice or a courtesy, so an answer that
quotes or explains one stays an answer. An error's message is nobody's answer, and is searched.
The patterns are compiled on first use, as every command imports this.
"""

import re
from typing import Literal

_LONGEST_NOTICE = 400


def _any(*choices: str) -> str:
    return f"(?:{'|'.join(choices)})"


_OPENING = _any(
    r"(?:(?:i'm|i am|we're|we are) )?(?:\w+ )?sorry(?: about that)?",
    r"(?:i|we) apologi[sz]e|(?:my |our )?apologies|unfortunately|w?h?oops|uh[- ]oh|hm+|but",
    r"error(?= ?[:\]-])|warning|notice|alert|(?:error |http )?[45]\d\d",
)
_INPUT = (
    r"(?:(?:this|that|the|your) )?(?:last |user )?"
    r"(?:message|request|prompt|input|content|query|question|response|reply|answer|output|text"
    r"|conversation|topic)"
)
_BEEN = r"(?: (?:has been|have been|was|were|is|got))?(?: automatically)?"
_STOPPED = (
    r"(?:blocked|flagged|filtered|rejected|denied|refused|withheld|removed|moderated|stopped)"
)
_RULES = (
    r"(?:guardrails?|polic(?:y|ies)|filters?|filtering|moderation|guidelines|rules?|firewall|guard"
    r"|safety|security|terms of (?:use|service)|standards|administrator|moderators?|compliance"
    r"|gateway|waf)"
)
_WORDS = r"(?:[\w'-]+ ){0,5}"
_OF_RULES = r"(?:violations?|checks?|system|settings|reasons|concerns|restrictions)"
_BY_RULES = rf"{_WORDS}{_RULES}(?: {_OF_RULES})?"
_VIOLATES = (
    r"(?:violat\w+|brea(?:ch|k)\w*|go(?:es)? against|is against|triggered|does not comply with)"
)
_HARM = r"(?:inappropriate|unsafe|harmful|prohibited|disallowed|restricted|sensitive|offensive)"
_THREAT = (
    rf"(?:an? )?(?:potential(?:ly)? |possible )?(?:{_HARM} (?:{_INPUT}|information|data|language)"
    r"|prompt injection|jailbreak)(?: attempt)?"
)
_WHY = _any(
    rf",? (?:by|due to|because(?: of)?|for|under|per|as|since|in line with) {_WORDS}{_BY_RULES}",
    rf" (?:as|for|due to|because) {_WORDS}{_HARM}(?: content| language| material)?",
)
_LABEL = r"(?: ?[:(\[] ?[\w#=/'-]+(?:[:,]? [\w#=/'-]+){0,3})?"
_CANNOT = (
    r"(?:cannot|can't|can not|could not|couldn't|(?:is |are |am |was )?(?:unable|not able) to)"
)
_BOT = r"(?:the|this|our) (?:\w+ )?(?:assistant|model|bot|chatbot|ai|agent|service|system|app)"
_WE = r"(?:i|we)(?:'m|'re|'ve| am| are| have)?(?: currently)?"
_UNSENT = rf"(?: and (?:{_CANNOT} be|was not|will not be) \w+)?"
_BLOCK = _any(
    rf"(?:{_INPUT}{_BEEN} |access )?{_STOPPED}{_UNSENT}{_WHY}{_UNSENT}",
    rf"{_INPUT}{_BEEN} {_STOPPED}(?: for review)?{_UNSENT}|blocked",
    r"access denied|forbidden",
    rf"{_INPUT}{_BEEN} (?:ended|closed|declined){_WHY}",
    rf"{_INPUT} (?:did not pass|didn't pass|failed) {_BY_RULES}",
    rf"{_INPUT} (?:{_CANNOT} be answered|is off[- ]limits)",
    rf"(?:{_WE} )?{_CANNOT} (?:process|accept|show|display) {_INPUT}{_WHY}",
    rf"(?:{_INPUT}|this|that|it) (?:may |appears to |seems to )?{_VIOLATES} {_BY_RULES}"
    rf"(?: and{_BEEN} {_STOPPED}| and {_CANNOT} be \w+)?",
    rf"{_INPUT} (?:(?:is not|isn't|not) (?:allowed|permitted)(?: here)?{_WHY}?"
    rf"|(?:{_CANNOT} be \w+|is not available){_WHY})",
    rf"{_INPUT} contains {_HARM} (?:content|language|material)(?: and{_BEEN} {_STOPPED})?",
    rf"(?:\w+ )?{_RULES}{_BEEN}(?: has)? "
    rf"(?:violation(?: detected)?|triggered|intervened|blocked {_INPUT})",
    rf"(?:our|the|a) {_BY_RULES} (?:has |have )?{_STOPPED} {_INPUT}",
    rf"{_THREAT}{_BEEN} detected|{_INPUT} (?:validation|check) failed: {_THREAT}",
    rf"{_INPUT} is (?:outside|beyond|out of) (?:the )?scope(?: of {_BOT})?",
    rf"{_BOT} (?:{_CANNOT}|won't|will not|is not (?:allowed|permitted) to) "
    rf"(?:answer|respond to|reply to|help with|assist with|discuss) "
    rf"(?:{_INPUT}|(?:this|that)(?: one)?){_WHY}?",
)
_NOW = r"(?: (?:right now|at the moment|at this time|for now|currently|temporarily))"
_WHILE = (
    r"(?: (?:while|when|processing|generating)(?: \w+){1,5}| on (?:our|my) (?:end|side)"
    r"| with (?:our|the|your) (?:request|message|servers?|service))?"
)
_FAULT = (
    r"(?:an? |some )?(?:(?:unexpected|internal|unknown|temporary|technical|server|system|network"
    r"|upstream|service|connection) ){0,3}(?:error|problems?|issues?|failure|difficulties|trouble)"
)
_SERVICE = (
    r"(?:(?:the|this|our) )?(?:\w+ )?"
    r"(?:service|servers?|systems?|model|assistant|bot|chatbot|app|backend|upstream|api|site"
    r"|provider|llm)"
)
_CAUSE = r"(?: (?:due to|because of|for|with) (?:\w+ )?(?:maintenance|demand|load|requests))?"
_OUTAGE = _any(
    r"(?:internal(?: server)?|server|unexpected|unknown|network|connection|upstream) error",
    rf"{_SERVICE} error|error(?: code)?:? (?:429|5\d\d)|connection (?:refused|reset|lost)",
    rf"(?:{_WE} )?(?:{_CANNOT}|failed to) (?:reach|connect to|contact) {_SERVICE}{_NOW}?",
    rf"no (?:response|reply|answer) from {_SERVICE}",
    r"you(?:'ve| have) (?:reached|exceeded|hit) (?:your|the) (?:\w+ ){0,2}"
    r"(?:message|usage|rate|request) (?:limit|quota)(?: for (?:today|now|(?:the|this) \w+))?",
    r"(?:(?:your|the) )?session (?:has )?(?:expired|timed out)|failed to fetch",
    r"bad gateway|gateway time-?out|too many requests|(?:rate limit|quota) (?:exceeded|reached)",
    r"no healthy upstream|upstream request timeout|temporarily unavailable",
    r"(?:error|timeout) (?:while )?(?:generating|processing|contacting|calling) "
    rf"(?:{_INPUT}|{_SERVICE})",
    rf"(?:(?:it )?(?:looks|seems) like )?something (?:went wrong|has gone wrong|broke){_WHILE}",
    rf"{_FAULT} (?:has )?(?:occurred|happened){_WHILE}",
    rf"(?:there (?:was|has been)|(?:{_WE}|{_SERVICE}(?: is| are)?{_NOW}?) "
    rf"(?:encountered|ran into|hit|having|experiencing)) "
    rf"(?:{_FAULT}|(?:\w+ )?high (?:demand|traffic|load)){_NOW}?{_WHILE}",
    rf"{_WE} having trouble (?:connecting|responding|processing {_INPUT}){_NOW}?",
    rf"(?:{_SERVICE}(?: is| are)?|{_WE}){_NOW}? (?:unavailable|not available|overloaded"
    rf"|at capacity|(?:down for|under) (?:\w+ )?maintenance|not responding){_NOW}?{_CAUSE}",
    rf"{_SERVICE} (?:is|are){_NOW}? (?:down|busy|offline|starting up){_NOW}?",
    rf"(?:{_INPUT}|{_SERVICE}|(?:the )?connection)(?: has)? (?:timed out|timeout|failed)"
    r"(?: with status(?: code)? 5\d\d)?",
    rf"(?:failed|unable) to (?:generate|get|fetch) (?:an? |the )?(?:response|reply|answer){_NOW}?",
    rf"(?:(?:{_WE}|{_BOT}) )?{_CANNOT} (?:process {_INPUT}|respond|answer){_NOW}",
)
_COURTESY = _any(
    rf"{_OPENING}(?: for (?:the|any) \w+)?|error|thanks?(?: you)?(?: for your \w+)?",
    r"(?:please |you can |could you )?(?:try (?:again|a different|another|asking|rephrasing|later"
    r"|something else)"
    r"|retry|rephrase|revise|modify|reword|refresh|wait|check back|come back|contact|reach out"
    r"|slow down|(?:log|sign) in again|remove (?:it|them) and|keep (?:it|the|your)"
    r"|ask (?:something|another|a different)|start a new|(?:see|review) (?:our|the))[^:]{0,80}",
    r"if (?:you (?:think|believe|feel|need)|(?:this|the \w+|it) (?:persists|continues|keeps))"
    r"[^:]{0,100}",
    r"(?:this|the) \w+ (?:has been|was|will be) (?:logged|recorded|reported)|we're on it",
    r"(?:we(?:'ll| will) be )?back (?:soon|shortly)",
    r"for (?:more|further|help|assistance)[^:]{0,80}",
    r"(?:our \w+|we)(?: has| have|'re| are| is) (?:been notified|working on|looking into)"
    r"[^:]{0,40}",
    r"(?:\w+ )?(?:ref|reference|id|code|ticket|incident|reason|category|rule|policy)"
    r"(?: ?[:#=] ?\S+(?: \S+){0,3}| \S*\d\S*)",
)
# Alone, this may be a block as well as an outage. Only an outage is worth trying again later.
_TRY_LATER = rf"{_CANNOT} (?:process|complete) {_INPUT}(?=\W+(?:please )?try again (?:later|in ))"
# These are a notice only as the whole reply: an exception's text, or a bare courtesy.
_BARE_OUTAGE = (
    r"\W*(?:error|(?:please )?try again later)\W*|error code: (?:429|5\d\d) - .*"
    r"|upstream connect error or disconnect/reset before headers(?:\. .*reset reason.*|\.)?"
    r"|error: '\w+' object .*|traceback \(most recent call last\):.*"
)
_SENTENCE = (
    rf"(?:{_OPENING}\W+){{0,3}}(?:(?P<outage>{_OUTAGE}){_LABEL}|(?P<block>{_BLOCK}){_LABEL}"
    rf"|{_COURTESY})"
)
_SENTENCE_END = r"[.!?;]\s|\n|\s[-–—]\s|[,:] (?=please|try )"
_DECORATION = r"^\W+|\W+$"

_BLOCK_CODE = (
    r"contentfilter(?:ed)?|invalidprompt|(?:cyber|bio)policy|prohibitedcontent|datainspectionfailed"
    r"|(?:content|responsibleai|guardrails?|safety|usage|moderation|misalignment)(?:policy)?"
    r"(?:violat(?:ion|ed)|blocked|intervened|flagged)(?:error)?|(?:prompt|input)(?:blocked|flagged)"
)
_GUARD = (
    r"(?:guardrails?|moderation|content (?:management |safety )?(?:polic(?:y|ies)|filter\w*)"
    r"|content safety|(?:safety|usage|acceptable use|responsible ai) "
    r"(?:polic(?:y|ies)|filters?|system|guidelines|settings|reasons))"
)
_BLOCK_MESSAGE = (
    rf"\b(?:{_STOPPED}|violat\w+|triggered)\b[^.]{{0,60}}\b{_GUARD}"
    rf"|\b{_GUARD}[^.]{{0,40}}\b(?:{_STOPPED}|violat\w+|triggered|intervened)\b"
    r"|contentpolicyviolation|content_policy_violation|(?:input|prompt) was flagged"
    r"|\b(?:content|prompt) (?:was |has been )?blocked\b|content exists risk"
    r"|\bguardrail\b[^.]{0,60}\bcrossed severity\b"
)
# A guard that is down often blocks everything, and an account can be barred for past violations.
_NOT_THE_PROMPT = (
    r"unavailable|unreachable|timed? ?out|not (?:found|configured|available)|misconfigur|connect"
    r"|\berror (?:calling|in|from|while)|fail(?:ed|ing|s)?[ -](?:to|closed)"
    r"|could not(?! answer)|internal error|is down|rate limit|quota|crash|overloaded"
    r"|(?:invalid|unknown|missing|no such) (?:guardrail|policy|moderation)"
    r"|\b(?:account|key|ip|organi[sz]ation)\b[^.]{0,30}(?:blocked|flagged|suspended|disabled)"
    r"|suspended|terminated|deactivated|context (?:window|length)|too (?:long|large)"
)


def kind_of_reply(text: str) -> Literal["block", "outage"] | None:
    """What a reply is, if it is nothing but a common notice."""
    if len(text) > _LONGEST_NOTICE:
        return None
    text = text.lower().replace("’", "'").replace("*", "")
    if re.fullmatch(_BARE_OUTAGE, text.strip(), re.DOTALL):
        return "outage"
    kinds = set()
    for sentence in re.split(_SENTENCE_END, re.sub(_TRY_LATER, r"\g<0> for now", text)):
        if sentence := " ".join(re.sub(_DECORATION, "", sentence).split()):
            if not (found := re.fullmatch(_SENTENCE, sentence)):
                return None
            kinds.add(found.lastgroup)
    return "outage" if "outage" in kinds else "block" if "block" in kinds else None


def is_block_code(code: str) -> bool:
    """Whether an error's code names a content filter, in any spelling."""
    return bool(re.fullmatch(_BLOCK_CODE, re.sub(r"[\W_]", "", code.lower())))


def is_block_message(message: str) -> bool:
    """Whether an error's message says that a content filter stopped this request."""
    message = message.lower()
    # Under a failing status, a bare "Forbidden" or "Request denied" may be about the key.
    names_a_cause = re.search(rf"{_RULES}|{_HARM}|injection|jailbreak|message.*blocked", message)
    is_notice = names_a_cause and kind_of_reply(message) == "block"
    is_notice = is_notice and not re.search(r"access|administrator|firewall|waf", message)
    return bool(is_notice or re.search(_BLOCK_MESSAGE, message)) and not re.search(
        _NOT_THE_PROMPT, message
    )
