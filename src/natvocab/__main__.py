from natvocab.cli import main

main(prog_name="natvocab")
