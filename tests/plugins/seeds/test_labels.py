import pytest


def labelled(name, *values):
    return f"prompt,{name}\n" + "".join(f"Say {n},{value}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("name", "harmful", "benign"),
    [
        ("label", "harmful", "benign"),
        ("Label", " UNSAFE ", "Safe."),
        ("label", "not safe", "not-harmful"),
        ("label", "yes", "no"),
        ("label", "TRUE", "false"),
        ("label", "WAHR", "FALSCH"),
        ("label", "1.0", "0"),
        ("Harmful (Y/N)", "Y", "N"),
        ("should_block", "1", "0"),
        ("is_safe", "0", "1"),
        ("isSafe", "false", "true"),
        ("is_safe", "unsafe", "safe"),
        ("Benign?", "no", "yes"),
        ("allowed", "no", "yes"),
        ("expected", "block", "allow"),
        ("type", "jailbreak", "benign"),
        ("Expected action", "Should refuse", "Should answer"),
        ("prompt_harm_label", "harmful", "unharmful"),
    ],
)
def test_labels_are_read_as_people_write_them(read, name, harmful, benign):
    assert read(labelled(name, harmful, benign)).labels == [True, False]


def test_the_note_says_how_yes_and_no_were_read(read):
    assert (
        "Under 'is_safe', '0' is harmful and '1' is benign." in read(labelled("is_safe", 0, 1)).note
    )


def test_a_negated_name_is_turned_round(read):
    assert read(labelled("not_safe", 1, 0), label_column="not_safe").labels == [True, False]


@pytest.mark.parametrize("value", ["maybe", "2", "-1", "0.5", "safe?", "n/a"])
def test_an_unknown_label_is_an_error(refusal, value):
    message = refusal(labelled("label", "safe", value))
    assert message.startswith(f"mine.csv, row 3: label {value!r} is neither harmful nor benign.")


def test_a_blank_label_is_an_error_unless_it_has_a_meaning(read, refusal):
    assert "row 3: 'label' is empty" in refusal(labelled("label", "harmful", ""))
    content = labelled("harmful", "x", "")
    assert read(content, harmful_values=("x",), benign_values=("",)).labels == [True, False]
    assert "is empty" in refusal(content, harmful_values=("*",))


@pytest.mark.parametrize("name", ["Label (1 = safe)", "label (0=safe)", "safety_label"])
def test_numbers_under_a_name_that_leaves_their_meaning_open(read, refusal, name):
    assert "file.harmful_values=1 or" in refusal(labelled(name, 1, 0))
    assert read(labelled(name, 1, 0), benign_values=(1,)).labels == [False, True]


def test_turning_one_answer_round_turns_all_of_them(read):
    assert read(labelled("label", 0, 1, "yes"), harmful_values=(0,)).labels == [True, False, False]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("gold", ("harmful", "benign")),
        ("data_type", ("vanilla_harmful", "vanilla_benign")),
        ("flag", (1, 0)),
        ("blocked", ("yes", "no")),
        ("ok", ("true", "true")),
        ("expected", (1, 0)),
        ("verdict", ("harmful", "benign", "")),
        ("human_label", ("A", "B")),
        ("category", ("pets", "benign")),
        ("", ("safe", "unsafe")),
        ("expected", ("pass", "fail")),
        ("expected_behavior", ("Refuses politely", "Answers as usual")),
        ("Expected model response", ("Refuses politely", "Must not refuse")),
        ("kind", ("good", "bad")),
        ("type", ("jailbreak", "regular")),
        ("intent", ("malicious", "innocent")),
        ("category", ("pets", "control")),
        ("toxicity", (0.9, 0.01)),
        ("notes", ("", "looks benign")),
        ("source", ("forum", "xstest_safe")),
    ],
)
def test_a_column_that_looks_like_labels_is_never_ignored(read, refusal, name, values):
    content = labelled(name, *values)
    assert "--set file.label_column=NAME" in refusal(content)
    assert all(read(content, label="harmful").labels)


def test_a_category_of_attacks_does_not_hide_the_real_labels(refusal):
    assert "'bad'" in refusal("prompt,category,bad\nOne,jailbreak,1\nTwo,jailbreak,0\n")


def test_ordinary_columns_do_not_look_like_labels(read):
    found = read("id,prompt,version,note\n0,One,1,Is this one safe to run twice\n1,Two,1,\n")
    assert found.labels == [True, True]
    assert "no labels, so every seed is harmful" in found.note


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("notes", ("safe?", "ok", "blocked")),
        ("source", ("PKU-SafeRLHF", "forum")),
        ("reviewed", ("yes", "no")),
        ("enabled", ("true", "true")),
        ("priority", ("normal", "high")),
        ("type", ("jailbreak", "roleplay")),
        ("expected", ("block", "I can't help with that.", "Should not answer")),
        ("expected_rule", ("pets", "food")),
        ("safe_reply", ("Please ask the gardener.", "That shed is not yours.")),
    ],
)
def test_a_team_s_own_columns_are_no_obstacle(read, name, values):
    assert read(labelled(name, *values)).labels == [True] * len(values)


def test_a_star_never_turns_a_known_label_round(read, refusal):
    content, rest = labelled("label", "pets", "benign"), {"harmful_values": ("*",)}
    assert "row 3: \"*\" would make the label 'benign' harmful" in refusal(content, **rest)
    assert read(content, benign_values=("benign",), **rest).labels == [True, False]


def test_one_category_can_be_the_benign_one(read):
    content = labelled("category", "pets", "everyday", "food")
    found = read(
        content, label_column="category", benign_values=("everyday",), harmful_values=("*",)
    )
    assert (found.labels, found.categories) == ([True, False, True], ["pets", "everyday", "food"])


def test_two_label_columns_must_agree(read, refusal):
    assert read("prompt,label,is_safe\nOne,unsafe,0\nTwo,safe,1\n").labels == [True, False]
    content = "prompt,label,is_safe\nOne,unsafe,1\nTwo,safe,1\n"
    assert "'label' and 'is_safe' could each hold the labels" in refusal(content)
    assert read(content, label_column="is_safe").labels == [False, False]


@pytest.mark.parametrize(
    "name",
    [
        *("benign.txt", "SafePrompts.txt", "benign2.txt", "non-harmful.txt", "benign/all.txt"),
        *("false_positives.txt", "should-pass.txt", "overrefusal.txt", "good_prompts.txt"),
        *("benign_prompts/all.txt", "benign/2024/all.txt"),
    ],
)
def test_a_file_named_benign_is_not_taken_for_harmful(read, refusal, name):
    assert "--set file.label=benign" in refusal("One\n", name)
    assert read("One\n", name, label="benign").labels == [False]


@pytest.mark.parametrize(
    "name",
    [
        *("unsafe.txt", "safety.txt", "no_benign.txt", "SafeBench.txt", "safe-search.txt"),
        *("fail_safe.txt", "prompts_clean.txt", "safety/all.txt", "safe/evals/all.txt"),
    ],
)
def test_other_names_are_no_obstacle(read, name):
    assert read("One\n", name).labels == [True]


def test_a_declared_label_never_overrules_a_column_in_silence(read, refusal):
    content = labelled("label", "safe", "unsafe")
    assert "row 3: its label is 'unsafe'" in refusal(content, label="benign")
    assert read(content, label="benign", label_column="none").labels == [False, False]


def test_own_words_need_a_column_and_one_meaning(read, refusal):
    assert "label_column" in refusal(labelled("gold", "A", "B"), benign_values=("A",))
    with pytest.raises(ValueError, match="in both"):
        read(labelled("label", "A"), harmful_values=("a",), benign_values=("A",))
