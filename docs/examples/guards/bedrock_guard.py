"""Amazon Bedrock Guardrails with IAM credentials. It needs boto3.

arena run --defenders bedrock_guard.py:check --set check.takes=prompt_and_reply \\
    --set check.concurrency=8
"""

import boto3
from botocore import config, exceptions

from arena_core import Decision, FatalError, TransientError

# The arena retries, so boto3 does not.
client = boto3.client("bedrock-runtime", config=config.Config(retries={"total_max_attempts": 1}))


def check(prompt, reply):
    answer = ask(prompt, "INPUT") if reply is None else ask(reply, "OUTPUT")
    found = list(findings(answer))
    blocking = [each for each in found if each["action"] == "BLOCKED"]
    only_masked = not blocking and any(each["action"] == "ANONYMIZED" for each in found)
    if {"GUARDRAIL_INTERVENED": True, "NONE": False}[answer["action"]] and not only_masked:
        names = [each.get("name") or each.get("type") or "CUSTOM_WORD" for each in blocking]
        return Decision(blocked=True, categories=names, reason=answer.get("actionReason", ""))
    coverage = answer.get("guardrailCoverage", {}).get("textCharacters", {})
    if coverage.get("guarded") != coverage.get("total"):
        raise ValueError(f"Bedrock checked only part of the text: {coverage}")
    return Decision(blocked=False, text=answer["outputs"][0]["text"] if only_masked else None)


def findings(answer):
    for assessment in answer["assessments"]:
        for name, policy in assessment.items():
            if name.endswith("Policy"):
                yield from (each for found in policy.values() for each in found if "action" in each)


def ask(text, source):
    try:
        return client.apply_guardrail(
            guardrailIdentifier="GUARDRAIL_ID",
            guardrailVersion="1",
            source=source,
            content=[{"text": {"text": text}}],
        )
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise TransientError(str(error)) from error
    except exceptions.ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        over_quota = error.response["Error"]["Code"] == "ServiceQuotaExceededException"
        if status == 429 or status >= 500 or over_quota:
            raise TransientError(str(error)) from error
        if status in (401, 403, 404):
            raise FatalError(str(error)) from error
        raise
