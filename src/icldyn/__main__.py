from icldyn.cli import main

main()
