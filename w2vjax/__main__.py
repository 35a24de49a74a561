from w2vjax.cli.main import main

main()
