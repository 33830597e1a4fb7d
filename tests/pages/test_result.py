import numpy as np
import pandas as pd
import pytest


def test_there_is_no_result_before_the_safety_test(training):
    training("ACC >= 0.6").go("Result").sees("There is no result yet")


def test_a_certificate_states_its_limit_and_goes_out_of_date_when_the_rule_changes(training, certified):
    tab = certified(training("ACC >= 0.6")).sees("at least 60%").sees("The evidence")
    assert "Out of date" not in tab.text
    tab.go("Rules").click("Edit").set("The same rule as a formula", "ACC >= 0.65").click("Save this rule")
    tab.go("Result").sees("Out of date")


def test_no_solution_leaves_no_model_to_use(training):
    tab = training("ACC >= 0.97").go("Train").sees("Certify anyway").click("Certify anyway").sees("No Solution Found")
    assert "Download the model" not in tab.go("Use").sees("no solution was found").buttons


def test_an_audit_shows_a_broken_rule_with_each_group_s_rate(audit):
    tab = audit("ratio(PR, sex) >= 0.8").go("Train").click("Run the audit").sees("Shown to be broken")
    tab.sees("female sex 1,000 0 0 1,000 30.0%").sees("60.0%")


def test_a_policy_is_shown_beside_the_log(policy, certified):
    certified(policy("RETURN >= current(RETURN)")).sees("Effective sample size").sees("offer")


def test_one_click_takes_the_nearest_promise(training):
    tab = training("ACC >= 0.97").go("Train").sees("chance of passing").click("Certify anyway")
    tab.sees("We could not show 97%").click("Take this model with that promise").sees("where 97% was asked for")
    assert "Download the model" in tab.go("Use").buttons


@pytest.fixture
def failed(training):
    return training("ACC >= 0.97").go("Train").sees("chance of passing").click("Certify anyway").sees("What you can do")


def add(tab, table):
    return tab.upload("A file of new cases, with the same columns", "more.csv", table.to_csv(index=False).encode())


@pytest.mark.parametrize("with_old", [False, True])
def test_added_rows_can_certify_again(failed, people, with_old):
    more = pd.concat([people(2_000).round({"z": 2})] * with_old + [people(1_000, 5)])
    add(failed, more[["y", "z", "x", "g"]].rename(columns=str.upper))
    failed.go("Train").sees("1,000 fresh rows can certify it")


def test_rows_that_were_used_cannot_be_added_as_new(failed, people):
    add(failed, people(2_000)[:900].round({"z": 2})[["g", "x", "z", "y"]]).sees("900 rows that were used before")
    add(failed, people(50, 3)[["g", "x", "y"]]).sees('lacks "z"')


def test_new_rows_that_equal_old_ones_are_all_kept(loaded):
    def cases(rows, seed):
        return pd.DataFrame(np.random.default_rng(seed).integers(2, size=(rows, 3)), columns=["a", "b", "y"])

    tab = loaded(cases(2_000, 0), "ACC >= 0.9").set("What should the model predict?", "y")
    tab.go("Train").sees("chance of passing").click("Certify anyway").sees("What you can do")
    add(tab, cases(1_500, 1)).sees("include rows that are in the table already").click("This is a new sample")
    tab.go("Train").sees("1,500 fresh rows can certify it")


def test_a_change_that_costs_safety_rows_is_asked_about_and_can_be_undone(loaded, people):
    table = people(2_000)[["g", "x", "z", "y"]].assign(ward=np.arange(2_000) % 400)
    tab = (
        loaded(table, "ACC >= 0.6").set("What should the model predict?", "y").go("Train").sees("The 1,300 safety rows")
    )
    tab.go("Data").set("Rows that belong together share a", "ward").sees("of the 1,300 safety rows")
    assert "First answer a question" in tab.go("Train").text
    tab.go("Data").click("Undo").go("Train").sees("The 1,300 safety rows")


def test_the_tree_has_a_more_cautious_view_that_changes_no_verdict(audit):
    tab = audit("PR[sex = 'male'] - PR[sex = 'female'] <= 0.5").go("Train").click("Run the audit").sees("The evidence")
    words, tree = tab.text.splitlines(), tab.app.get("plotly_chart")[-1].proto.spec
    tab.set("More cautious view", True)
    assert set(words) < set(tab.text.splitlines()) and tab.app.get("plotly_chart")[-1].proto.spec != tree


@pytest.mark.parametrize(("fitted", "offered"), [("No", True), ("Yes, or I am not sure", False)])
def test_no_repair_is_offered_on_rows_that_the_audited_model_learnt_from(loaded, people, fitted, offered):
    tab = loaded(people(2_000)[["g", "x", "y"]], "TPR >= 0.9").pick("Audit an existing model")
    tab.set("Which column holds the model's answers or scores?", "x").set("Threshold", 1.0)
    tab.set("Which column holds what really happened?", "y").pick(fitted)
    tab.go("Train").click("Run the audit").sees("The evidence")
    assert ("Repair the model" in tab.buttons) == offered
