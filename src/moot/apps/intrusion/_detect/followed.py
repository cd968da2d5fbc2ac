"""What following a lead can find."""

from dataclasses import replace

from .notes import BY_OUTSIDER, BY_SOURCE, EXTERNAL, GUESSED, LATERAL, Detection

GOT_IN = Detection(
    "guess-succeeded",
    "A client that was guessing passwords logged on",
    "A success after many failures from the same place means that a guess was right.",
    "high",
    ("initial-access",),
    ("T1078",),
    argues=(BY_SOURCE, GUESSED),
    follow=("account",),
)
GUESSED_RIGHT = replace(
    GOT_IN,
    kind="guess-confirmed",
    says="A client that was guessing passwords gave a right one",
    tactics=("credential-access",),
    argues=(BY_OUTSIDER, GUESSED),
)
HOSTILE_LOGON = Detection(
    "hostile-logon",
    "A hostile outside address logged on",
    "Another finding implicates this address, and here it was let in.",
    "high",
    ("initial-access",),
    ("T1078",),
    argues=(EXTERNAL,),
)
CALLED_OUT = Detection(
    "hostile-contact",
    "An inside host connected to a hostile address",
    "Another finding implicates the address, so whatever called it is under suspicion too.",
    "high",
    ("command-and-control",),
    ("T1071",),
    argues=(EXTERNAL,),
)
MOVED_ON = Detection(
    "logon-from-suspect",
    "A suspect machine logged on to another",
    "The client is implicated at about this time, so this may be the intruder's next step.",
    "medium",
    ("lateral-movement",),
    ("T1021",),
    argues=(LATERAL,),
)
DATABASE_OPENED = Detection(
    "database-from-suspect",
    "A suspect machine logged on to a database",
    "The client is implicated at about this time, so this may be the intruder reaching for data.",
    "medium",
    ("lateral-movement",),
    ("T1078",),
    argues=(LATERAL,),
)
REMOTE_ACTION = Detection(
    "remote-action",
    "Another host was behind what ran here",
    "It shares its logon session with a network logon, or follows one within seconds.",
    "high",
    ("lateral-movement",),
    ("T1021",),
    argues=(BY_SOURCE,),
)
SAME_PROGRAM = Detection(
    "same-program",
    "A suspect program ran on another host",
    "Its hash is that of a program in another finding.",
    "medium",
    ("execution",),
    ("T1570",),
)
RESOLVED = Detection(
    "hostile-domain-resolved",
    "A hostile domain was resolved",
    "Traffic to the address in the answer is traffic to that domain.",
    "low",
    ("command-and-control",),
    follow=("address",),
)
ACCOUNT_USED = Detection(
    "suspect-account-used",
    "A suspect account logged on",
    "Another finding shows that the account was made or taken over.",
    "low",
)
HOST_ADDRESS = Detection(
    "host-address",
    "A suspect host's address was found",
    "Other logs know the host only by its address.",
    "informational",
    follow=("address",),
)
HOST_NAMED = replace(HOST_ADDRESS, why="DNS gave this address for its name.", follow=())
SEEN = Detection(
    "suspect-seen",
    "A suspect address appears in another log",
    "It shows what else the address did.",
    "informational",
)
DOUBTED_LOGON = Detection(
    "logon-from-doubted-address",
    "An address in another finding logged on",
    "That finding may be ordinary work. If it is not, this logon is the intruder's too.",
    "low",
)
SESSION_OPENED = Detection(
    "logon-behind-command",
    "This logon lay behind a suspect command",
    "It is the account's last logon to the host before it ran the command.",
    "medium",
    ("initial-access",),
    ("T1078",),
    argues=(BY_SOURCE,),
    doubtful=True,
)
IMPLANT_CALLED_OUT = Detection(
    "implant-called-out",
    "A suspect program called an outside server",
    "The process, or one that it started, is in another finding. This may be where its orders "
    "come from.",
    "high",
    ("command-and-control",),
    ("T1071",),
    argues=(EXTERNAL,),
)
IMPLANT_CALLED = replace(
    IMPLANT_CALLED_OUT,
    kind="implant-called",
    says="A suspect program called a server inside the network",
    argues=(),
)
SHELL_CALLED = replace(
    IMPLANT_CALLED,
    kind="shell-called",
    says="The shell above a suspect program called a server",
    level="medium",
    doubtful=True,
)
HOSTILE_CALLS = Detection(
    "hostile-address-in-cloud",
    "A hostile address used a cloud account",
    "Another finding implicates this address, and the provider did what it asked.",
    "high",
    ("initial-access",),
    ("T1078.004",),
    argues=(EXTERNAL,),
)
MACHINE_CALLS = Detection(
    "suspect-machine-in-cloud",
    "A suspect machine used a cloud account",
    "The client is implicated at about this time, so its credentials may be in other hands.",
    "medium",
    ("lateral-movement",),
    ("T1021.007",),
    doubtful=True,
)
ACCOUNT_CALLS = Detection(
    "suspect-account-in-cloud",
    "A suspect account made these calls",
    "It shows what else the account did at about that time.",
    "low",
)
KEY_USED = Detection(
    "suspect-key-used",
    "A suspect access key was used",
    "Another finding shows that the key was made or exposed.",
    "medium",
    ("persistence",),
    ("T1078.004",),
)
KEY_ON_HOST = Detection(
    "suspect-key-on-host",
    "A suspect access key appears in a command",
    "The key is in a finding from the cloud, so it was stolen from this host or used on it.",
    "medium",
    ("credential-access",),
    ("T1552",),
)
