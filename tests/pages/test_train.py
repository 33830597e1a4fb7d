def test_a_rule_is_needed_first(training):
    training().go("Train").sees("add a rule").click("Go to Rules").sees("What must the model not do?")


def test_a_hopeless_rule_is_warned_of_before_rows_are_spent(training):
    tab = training("ACC >= 0.97").go("Train").sees("chance of passing").sees("you can take the nearest promise")
    assert "Certify anyway" in tab.buttons and "Certify" not in tab.buttons


def test_planned_attempts_are_stated_beside_the_button(training):
    tab = training("ACC >= 0.6").go("Train").sees("chance of passing").set("Planned attempts", 2)
    tab.sees("You have planned 2 attempts on the same safety rows")


def test_an_audit_says_what_it_will_spend(audit):
    tab = audit("ratio(PR, sex) >= 0.8").go("Train").sees("An audit trains nothing").sees("2,000 fresh rows")
    assert "Run the audit" in tab.buttons


def test_a_policy_is_tested_once_and_then_only_shown_again(policy, certified):
    tab = certified(policy("RETURN >= current(RETURN)")).go("Train").sees("Show the result again")
    assert "Certify" not in tab.buttons


def test_another_audited_column_is_asked_about_afresh(audit):
    tab = audit("PR >= 0.1").set("Which column holds the model's answers or scores?", "test").set("Threshold", 0.5)
    tab.go("Train").sees("Was the audited model built from these rows?")
