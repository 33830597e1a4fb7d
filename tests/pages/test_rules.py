FORMULA = "The same rule as a formula"


def test_a_template_takes_a_limit_and_becomes_a_rule(example):
    tab = example("grades").go("Rules").pick("Start from a worry").click("Equal error").set("Largest gap allowed", 0.2)
    tab.sees("differs by at most 0.2").click("Add this rule").sees("gap(ME, gender) <= 0.2")


def test_a_mistyped_column_is_named_and_can_be_put_right(training):
    tab = training().go("Rules").pick("Build or type a rule").set(FORMULA, "gap(PR, colour) <= 0.1")
    assert not tab.sees('The table has no column "colour"').click("Add this rule").sees("not saved").project.state.rules
    tab.set("Formula", "gap(PR, g) <= 0.1").click("Add this rule").sees("95% confidence · gap(PR, g) <= 0.1")
    assert not tab.app.error


def test_a_removed_rule_can_be_brought_back(training):
    tab = training("ACC >= 0.7").go("Rules").click("Remove")
    assert "ACC >= 0.7" not in tab.text
    tab.click("Undo").sees("ACC >= 0.7")


def test_training_waits_for_a_rule_that_is_switched_on(training):
    tab = training("ACC >= 0.7").go("Rules").set("In use", False)
    assert tab.widget("Next: Train", "button").disabled
    assert not tab.set("In use", True).widget("Next: Train", "button").disabled


def test_an_audit_takes_the_four_fifths_rule(audit):
    tab = audit().go("Rules").click("The four-fifths rule").pick("hired: yes").click("Add this rule")
    tab.sees("ratio(PR, sex) >= 0.8").click("Next: Audit").sees("Audit the model")


def test_the_first_rule_for_a_policy_is_to_do_no_worse(policy):
    tab = policy().go("Rules").pick("Build or type a rule").click("Add this rule")
    tab.sees("95% confidence · RETURN >= current(RETURN)")
