from nngp_core.cli import main

main(prog_name="nngp")
