from seldonian_core.ui.shell import run_app

run_app()
