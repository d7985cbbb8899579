from turnmark.cli import main

main(prog_name="turnmark")
