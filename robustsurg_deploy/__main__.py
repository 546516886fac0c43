from robustsurg_deploy.cli.launch import main

main()
