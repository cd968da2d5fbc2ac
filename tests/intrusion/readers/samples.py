"""A record of each format, all from 2024-03-05 10:00:07 UTC, and what its last event must say."""

import json

CLIENT = {"source_ip": "203.0.113.9"}
GET = CLIENT | {"http_request_method": "GET", "url_original": "/a?b=1"}
WEB = GET | {"http_response_status_code": 200, "event_action": "http-request"}
FAILED = CLIENT | {"event_action": "logon", "event_outcome": "failure", "user_name": "ada"}
DNS = CLIENT | {"event_action": "dns-query", "dns_question_name": "x.example.org"}
QUERY = {"event_action": "query", "user_name": "ada", "db_query_text": "select 1"}
FLOW = CLIENT | {"event_action": "connection", "destination_ip": "10.0.0.2", "destination_port": 22}
ALERT = CLIENT | {"event_action": "alert", "rule_name": "SQL injection", "event_severity": 1}
WINDOWS = FAILED | {"event_code": "4625", "event_dataset": "security", "host_name": "pc1"}

ISO = "2024-03-05T10:00:07Z"
CLF = "05/Mar/2024:11:00:07 +0100"
SYSLOG = "Mar  5 10:00:07 web1"
REQUEST = '"GET /a?b=1 HTTP/1.1"'
RULE = 'Access denied with code 403. [id "9"] [msg "SQL injection"] [severity "CRITICAL"]'
BAD_PASSWORD = "Failed password for ada from 203.0.113.9 port 4 ssh2"
PG_REFUSAL = 'password authentication failed for user "ada"'
DATA = {"TargetUserName": "ada", "IpAddress": "::ffff:203.0.113.9"}
DATA_XML = "<EventData>{}</EventData>".format(
    "".join(f"<Data Name='{name}'>{value}</Data>" for name, value in DATA.items())
)
XML = (
    "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>"
    f"<Provider Name='P'/><EventID Qualifiers='0'>4625</EventID><TimeCreated SystemTime='{ISO}'/>"
    f"<Channel>Security</Channel><Computer>pc1</Computer></System>{DATA_XML}</Event>"
)
MESSAGE = (
    "An account failed to log on.\r\n\r\nSubject:\r\n\tAccount Name:\t\tPC1$\r\n\r\n"
    "Account For Which Logon Failed:\r\n\tAccount Name:\t\tada\r\n\r\n"
    "Network Information:\r\n\tSource Network Address:\t203.0.113.9\r\n"
)
WEVTUTIL = (
    "Event[0]:\r\n  Log Name: Security\r\n  Source: Microsoft-Windows-Security-Auditing\r\n"
    "  Date: 2024-03-05T10:00:07.0000000Z\r\n  Event ID: 4625\r\n  Task: Logon\0\r\n"
    f"  User Name: N/A\r\n  Computer: pc1\r\n  Description: \r\n{MESSAGE}"
)
FLAT = {"EventID": 4625, "Channel": "Security", "Hostname": "pc1"} | DATA
TREE = {
    "System": {
        "EventID": {"#text": 4625},
        "Channel": "Security",
        "Computer": "pc1",
        "TimeCreated": {"#attributes": {"SystemTime": ISO}},
    },
    "EventData": DATA,
}
WINLOGBEAT = {
    "@timestamp": ISO,
    "winlog": {
        "event_id": "4625",
        "channel": "Security",
        "computer_name": "pc1",
        "event_data": DATA,
    },
}
POWERSHELL = {
    "Id": 4625,
    "LogName": "Security",
    "MachineName": "pc1",
    "TimeCreated": "/Date(1709632807000)/",
    "Message": MESSAGE,
}
ZEEK = {"ts": 1709632807.0, "id.orig_h": "203.0.113.9", "trans_id": 1, "query": "X.example.org"}
js = json.dumps

CALL = CLIENT | {"event_module": "cloud", "event_action": "api-call", "event_outcome": "success"}
SIGN_IN = FAILED | {"event_module": "cloud", "user_name": "ada@corp.example"}
STOP_LOGGING = {
    "eventTime": ISO,
    "eventSource": "cloudtrail.amazonaws.com",
    "eventName": "StopLogging",
    "sourceIPAddress": "203.0.113.9",
    "userIdentity": {"arn": "arn:aws:sts::1:assumed-role/Ops/ada", "accessKeyId": "ASIA1"},
    "requestParameters": {"Attribute": "a"},
}
STOPPED = CALL | {"event_code": "StopLogging", "user_name": "Ops/ada", "cloud_access_key": "ASIA1"}
AUDIT = {
    "CreationTime": ISO[:-1],
    "Operation": "UserLoginFailed",
    "Workload": "AzureActiveDirectory",
    "ClientIP": "203.0.113.9:4",
    "UserId": "ada@corp.example",
    "ErrorNumber": "50126",
}
ENTRA = {
    "createdDateTime": ISO,
    "userPrincipalName": "ada@corp.example",
    "ipAddress": "203.0.113.9",
    "status": {"errorCode": 50126},
}
STARTED = {
    "event_action": "process-start",
    "host_name": "pc1",
    "process_command_line": "a.exe /b",
    "process_executable": "C:\\a.exe",
}
PROCESS = {"executable": "C:\\a.exe", "command_line": "a.exe /b"}
SYSMON = {"event_id": 1, "channel": "Microsoft-Windows-Sysmon/Operational", "computer_name": "pc1"}

SAMPLES = {
    "CloudTrail": ("cloudtrail", js({"Records": [STOP_LOGGING]}), STOPPED),
    "CloudTrail looked up": (
        "cloudtrail",
        js({"Events": [{"EventId": "1", "CloudTrailEvent": js(STOP_LOGGING)}]}, indent=2),
        STOPPED,
    ),
    "Microsoft 365": ("microsoft-365", js(AUDIT), SIGN_IN),
    "Microsoft 365 CSV": (
        "microsoft-365",
        'RecordId,CreationDate,AuditData\n1,3/5/2024,"{}"'.format(js(AUDIT).replace('"', '""')),
        SIGN_IN,
    ),
    "Microsoft 365 CSV with its header retyped": (
        "microsoft-365",
        'RECORD ID,CREATION DATE,AUDIT DATA\n1,3/5/2024,"{}"'.format(js(AUDIT).replace('"', '""')),
        SIGN_IN,
    ),
    "Entra from Graph": ("entra-sign-in", js({"value": [ENTRA]}), SIGN_IN),
    "Entra from Azure Monitor": ("entra-sign-in", js({"time": ISO, "properties": ENTRA}), SIGN_IN),
    "Entra from the portal": (
        "entra-sign-in",
        "Date (UTC),User,Username,IP address,Status,Sign-in error code\n"
        f"{ISO},Ada,ada@corp.example,203.0.113.9,Failure,50126",
        SIGN_IN,
    ),
    "Entra audit": (
        "entra-audit",
        js(
            {"activityDateTime": ISO, "activityDisplayName": "Add user"}
            | {"initiatedBy": {"user": {"userPrincipalName": "ada", "ipAddress": "203.0.113.9"}}}
        ),
        CALL | {"event_code": "Add user", "user_name": "ada"},
    ),
    "Okta": (
        "okta",
        js(
            {"published": ISO, "eventType": "user.session.start", "outcome": {"result": "FAILURE"}}
            | {"actor": {"alternateId": "ada@corp.example"}, "client": {"ipAddress": "203.0.113.9"}}
        ),
        SIGN_IN,
    ),
    "CEF": (
        "cef",
        f"{SYSLOG} CEF:0|V|P|1|9|SQL injection|10|src=203.0.113.9 msg=a\\=b c dpt=22",
        ALERT | {"message": "a=b c", "destination_port": 22},
    ),
    "LEEF": (
        "leef",
        f"{SYSLOG} LEEF:1.0|V|P|1|Login failed|src=203.0.113.9\tusrName=ada",
        FAILED,
    ),
    "CEF in Sentinel": (
        "common-security-log",
        "TimeGenerated,DeviceVendor,Activity,SourceIP,SourceUserName\n"
        f"{ISO},V,Login failed,203.0.113.9,ada",
        FAILED,
    ),
    "Defender's sign-ins": (
        "defender-sign-in",
        f"Timestamp,AccountUpn,IPAddress,ErrorCode\n{ISO},ada,203.0.113.9,50126",
        FAILED,
    ),
    "Defender's alerts": (
        "defender-alert",
        f"Timestamp,AlertId,Title,Severity\n{ISO},a1,Odd script,High",
        {"event_action": "alert", "rule_name": "Odd script"},
    ),
    "Defender": (
        "defender-hunting",
        f"Timestamp,DeviceName,FolderPath,ProcessCommandLine\n{ISO},pc1,C:\\a.exe,a.exe /b",
        STARTED,
    ),
    "Defender without the device": (
        "defender-hunting",
        f"Timestamp,FolderPath,ProcessCommandLine\n{ISO},C:\\a.exe,a.exe /b",
        STARTED | {"host_name": ""},
    ),
    "ECS process": (
        "records",
        js(
            {"@timestamp": ISO, "event": {"category": ["process"], "type": ["start"]}}
            | {"host": {"name": "pc1"}, "process": PROCESS}
        ),
        STARTED,
    ),
    "ECS authentication": (
        "records",
        js(
            {"@timestamp": ISO, "event": {"category": ["authentication"], "outcome": "failure"}}
            | {"source": {"ip": "203.0.113.9"}, "user": {"name": "ada"}}
        ),
        FAILED,
    ),
    "Winlogbeat's Sysmon module": (
        "windows-json",
        js({"@timestamp": ISO, "winlog": SYSMON, "process": PROCESS}),
        STARTED,
    ),
    "query in its own key": (
        "access-records",
        js(
            {"time": ISO, "remote_addr": "203.0.113.9", "status": 200, "method": "GET"}
            | {"path": "/a", "request_query": "b=1"}
        ),
        WEB,
    ),
    "Nginx Proxy Manager": (
        "nginx-proxy-manager",
        f'[{CLF}] - 200 200 - GET https shop.example "/a?b=1" [Client 203.0.113.9] [Length 5] '
        '[Gzip -] [Sent-to 10.0.0.2] "curl" "-"',
        WEB | {"url_domain": "shop.example", "user_agent_original": "curl"},
    ),
    "older PAM": (
        "syslog",
        f"{SYSLOG} sshd(pam_unix)[7]: authentication failure; logname= uid=0 euid=0 tty=NODEVssh "
        "ruser= rhost=203.0.113.9  user=ada",
        FAILED | {"event_action": "authenticate"},
    ),
    "common": ("access-log", f"203.0.113.9 - - [{CLF}] {REQUEST} 200 -", WEB),
    "virtual host": (
        "access-log",
        f'shop.example:443 203.0.113.9 - ada lovelace [{CLF}] {REQUEST} 200 5 "-" "a "b"c"',
        WEB | {"url_domain": "shop.example", "user_name": "ada lovelace"},
    ),
    "IPv6": (
        "access-log",
        f'2001:DB8:0::1 - - [{CLF}] "\\x16\\x03" 400 5 "-" "cut of',
        {"source_ip": "2001:db8::1", "message": "\\x16\\x03", "user_agent_original": "cut of"},
    ),
    "forged status": (
        "access-log",
        f'203.0.113.9 - - [{CLF}] "GET /\\" 404 1 HTTP/1.1" 200 5',
        {"http_response_status_code": 200},
    ),
    "IIS": (
        "w3c",
        "#Fields: c-ip date\n#Fields: time date sc-status cs-uri-query cs-uri-stem cs-method c-ip "
        "cs(User-Agent)\n10:00:07 2024-03-05 200 b=1 /a GET 203.0.113.9 a+b",
        WEB | {"user_agent_original": "a b"},
    ),
    "ALB": (
        "aws-elb",
        f"h2 {ISO} app/x 203.0.113.9:4 10.0.0.2:80 0.1 0.1 0.1 200 200 1 2 "
        '"GET https://shop.example:443/a?b=1 HTTP/2.0" "curl"',
        WEB | {"url_domain": "shop.example"},
    ),
    "NLB": ("aws-nlb", f"tls 2.0 {ISO} net/x y 203.0.113.9:4 10.0.0.2:22 5 2 9 9 -", FLOW),
    "HAProxy": (
        "haproxy in syslog",
        f"{SYSLOG} haproxy[1]: 203.0.113.9:4 [05/Mar/2024:10:00:07.000] in out/a 1/0/1/1/3 200 9 "
        f"- - ---- 1/1/1/1/0 0/0 {REQUEST}",
        WEB,
    ),
    "Squid": (
        "squid",
        "1709632807.000  9 203.0.113.9 TCP_MISS/200 5 GET http://x.example/a?b=1 "
        "- DIRECT/10.0.0.2 -",
        WEB | {"url_domain": "x.example"},
    ),
    "nginx JSON": (
        "access-records",
        js(
            {
                "time_local": CLF,
                "remote_addr": "203.0.113.9",
                "request": REQUEST[1:-1],
                "status": 200,
            }
        ),
        WEB,
    ),
    "access CSV": (
        "access-records",
        f"Requests\n\nStatus;URL;Method;Client_IP;Time\n200;/a?b=1;get;203.0.113.9;{ISO}",
        WEB,
    ),
    "Docker": (
        "access-log in records",
        js({"log": f"203.0.113.9 - - [{CLF}] {REQUEST} 200 5\n", "time": "2030-01-01T00:00:00Z"}),
        WEB,
    ),
    "Kubernetes": ("nginx-error in cri", f"{ISO} stderr F 2024/03/05 10:00:07 [info] 1#1: up", {}),
    "nginx error": (
        "nginx-error",
        f"2024/03/05 10:00:07 [error] 1#1: *2 ModSecurity: {RULE}, client: 203.0.113.9, "
        f"server: x, request: {REQUEST}",
        ALERT | GET | {"event_module": "waf"},
    ),
    "Apache error": (
        "apache-error",
        "[Tue Mar 05 10:00:07.000000 2024] [auth_basic:error] [pid 1] [client 203.0.113.9:4] "
        "AH01618: user ada not found: /",
        FAILED,
    ),
    "ModSecurity": (
        "modsecurity-audit",
        f"--a1b2c3d4-A--\n[{CLF}] id 203.0.113.9 4 10.0.0.2 80\n--a1b2c3d4-B--\n{REQUEST[1:-1]}\n"
        f'--a1b2c3d4-H--\nMessage: [id "1"] [msg "Minor"] [severity "NOTICE"]\nMessage: {RULE}\n'
        "--a1b2c3d4-Z--",
        ALERT | GET | {"event_outcome": "blocked"},
    ),
    "ModSecurity 3 JSON": (
        "modsecurity-json",
        js(
            {
                "transaction": {
                    "client_ip": "203.0.113.9",
                    "time_stamp": "Tue Mar  5 10:00:07 2024",
                    "request": {"method": "GET", "uri": "/a?b=1"},
                    "messages": [
                        {"message": "SQL injection", "details": {"ruleId": "9", "severity": "2"}}
                    ],
                }
            }
        ),
        ALERT | GET,
    ),
    "AWS WAF": (
        "aws-waf",
        '{"timestamp":1709632807000,"webaclId":"a","action":"BLOCK","terminatingRuleId":"SQLi",'
        '"httpRequest":{"clientIp":"203.0.113.9","uri":"/a","args":"b=1","httpMethod":"GET",'
        '"headers":[{"name":"HOST","value":"x.example"}]}}',
        GET | {"rule_name": "SQLi", "event_outcome": "blocked", "url_domain": "x.example"},
    ),
    "sshd": ("syslog", f"{SYSLOG} sshd[7]: {BAD_PASSWORD}", FAILED | {"host_name": "web1"}),
    "forged address": (
        "syslog",
        f"{SYSLOG} sshd[7]: Invalid user a from 10.9.9.9 port 1 from 203.0.113.9 port 4",
        CLIENT | {"event_reason": "unknown-user"},
    ),
    "rsyslog": ("syslog", f"2024-03-05T12:00:07.0+02:00 web1 sshd[7]: {BAD_PASSWORD}", FAILED),
    "RFC 5424": ("syslog", f'<38>1 {ISO} web1 sshd 7 - [a b="c"] {BAD_PASSWORD}', FAILED),
    "journal": (
        "syslog-json",
        js({"__REALTIME_TIMESTAMP": "1709632807000000", "_COMM": "sshd", "MESSAGE": BAD_PASSWORD}),
        FAILED,
    ),
    "sudo": (
        "syslog",
        f"{SYSLOG} sudo:   ada : user NOT in sudoers ; PWD=/ ; USER=root ; COMMAND=/bin/sh -i",
        {"event_action": "sudo", "event_outcome": "failure", "process_command_line": "/bin/sh -i"},
    ),
    "usermod": (
        "syslog",
        f"{SYSLOG} usermod[3]: add 'eve' to group 'sudo'",
        {"event_action": "group-add", "user_target_name": "eve", "group_name": "sudo"},
    ),
    "Sysmon for Linux": (
        "windows-xml in syslog",
        f"{SYSLOG} sysmon: <Event><System><EventID>1</EventID><TimeCreated SystemTime='{ISO}'/>"
        "<Channel>Linux-Sysmon/Operational</Channel></System>"
        "<EventData><Data Name='Image'>/bin/sh</Data></EventData></Event>",
        {"event_module": "linux", "event_action": "process-start", "process_executable": "/bin/sh"},
    ),
    "auditd": (
        "auditd",
        "type=SYSCALL msg=audit(1709632807.000:8): arch=c000003e syscall=59 pid=5 uid=0 "
        'exe="/bin/sh"\n'
        'type=EXECVE msg=audit(1709632807.000:8): argc=3 a0="sh" a1="-c" a2=6964202D75',
        {
            "event_action": "process-start",
            "process_command_line": "sh -c id -u",
            "process_executable": "/bin/sh",
            "user_name": "root",
        },
    ),
    "PostgreSQL": (
        "postgresql",
        "2024-03-05 11:00:07 CET [9] LOG:  connection received: host=203.0.113.9 port=4\n"
        f"2024-03-05 11:00:07 CET [9] ada@shop FATAL:  {PG_REFUSAL}",
        FAILED | {"db_namespace": "shop"},
    ),
    "RDS": (
        "postgresql",
        "2024-03-05 10:00:07 UTC:203.0.113.9(4):ada@shop:[9]:LOG:  statement: select 1",
        QUERY | CLIENT,
    ),
    "pgaudit": (
        "postgresql",
        "2024-03-05 10:00:07 UTC [9] user=ada,client=2001:db8::1 LOG:  AUDIT: SESSION,1,1,READ,"
        'SELECT,TABLE,public.t,"select a,\n\t""B"" from t",<not logged>,87000',
        {
            "db_query_text": 'select a,\n\t"B" from t',
            "db_response_returned_rows": 87000,
            "source_ip": "2001:db8::1",
        },
    ),
    "auto_explain": (
        "postgresql",
        "2024-03-05 10:00:07 UTC [9] ada@shop LOG:  duration: 9.1 ms  plan:\n\tQuery Text: select 1"
        "\n\tSeq Scan on t  (cost=0.00..1.00 rows=5 width=4) "
        "(actual time=0.1..9.0 rows=70 loops=1)",
        QUERY | {"db_response_returned_rows": 70},
    ),
    "PostgreSQL in syslog": (
        "postgresql in syslog",
        f"{SYSLOG} postgres[9]: [3-1] user=ada LOG:  statement: select 1",
        QUERY | {"host_name": "web1"},
    ),
    "csvlog": (
        "postgresql-csv",
        '2024-03-05 10:00:07.000 UTC,"ada","shop",9,"203.0.113.9:4",65e6.9,1,"idle",,,0,LOG,00000,'
        '"statement: select\n1",,,,,,,,,"psql"',
        QUERY | CLIENT | {"db_query_text": "select\n1"},
    ),
    "jsonlog": (
        "postgresql-json",
        js(
            {
                "timestamp": "2024-03-05 10:00:07.000 UTC",
                "remote_host": "203.0.113.9",
                "error_severity": "FATAL",
                "message": PG_REFUSAL,
            }
        ),
        FAILED,
    ),
    "MySQL": (
        "mysql-error",
        "240305 10:00:07 [Warning] Access denied for user 'ada'@'203.0.113.9' (using password: NO)",
        FAILED,
    ),
    "MySQL general": (
        "mysql-general",
        f"{ISO}\t   8 Connect\tada@203.0.113.9 on shop using TCP/IP\n{ISO}\t   8 Query\tselect 1",
        QUERY | CLIENT,
    ),
    "MySQL slow": (
        "mysql-slow",
        "# Time: 240305 11:00:09\n# User@Host: ada[ada] @  [203.0.113.9]  Id:     8\n"
        "# Query_time: 2.0  Lock_time: 0.0 Rows_sent: 20000  Rows_examined: 20000\n"
        "use shop; \nSET timestamp=1709632807; \nselect *\nfrom people;",
        QUERY
        | CLIENT
        | {"db_query_text": "select *\nfrom people;", "db_namespace": "shop"}
        | {"db_response_returned_rows": 20000},
    ),
    "wevtutil text": ("windows-text", f"{WEVTUTIL}\r\n{WEVTUTIL}", WINDOWS),
    "Event Viewer text": (
        "windows-text",
        f"Log Name:      Security\nDate:          3/5/2024 11:00:07 AM\nDescription:\nÉchec\n"
        f"Event Xml:\n{XML}",
        WINDOWS,
    ),
    "MariaDB": (
        "mariadb-audit",
        "20240305 10:00:07,db1,ada,203.0.113.9,8,1,QUERY,shop,'select \\'a\\', 2',0",
        QUERY | {"db_query_text": "select 'a', 2"},
    ),
    "MySQL audit": (
        "mysql-audit-json",
        '[\n{"timestamp":"2024-03-05 10:00:07","class":"connection","event":"connect",'
        '"connection_id":8,"login":{"user":"ada","ip":"203.0.113.9"},'
        '"connection_data":{"status":1045}},\n]',
        FAILED,
    ),
    "SQL Server": (
        "mssql-errorlog",
        "2024-03-05 10:00:07.00 Logon       Login failed for user 'ada'. [CLIENT: 203.0.113.9]",
        FAILED,
    ),
    "MongoDB": (
        "mongodb",
        js(
            {
                "t": {"$date": ISO},
                "c": "ACCESS",
                "msg": "Failed to authenticate",
                "attr": {"user": "ada", "client": "203.0.113.9:4"},
            }
        ),
        FAILED,
    ),
    "BIND": (
        "bind",
        "05-Mar-2024 10:00:07.000 queries: info: client @0x1 203.0.113.9#4 (x.example.org): "
        "query: x.example.org IN TXT +E(0) (10.0.0.2)",
        DNS | {"dns_question_type": "TXT"},
    ),
    "dnsmasq": (
        "dnsmasq in syslog",
        "Mar  5 10:00:07 dnsmasq[1]: query[A] x.example.org from 203.0.113.9",
        DNS,
    ),
    "Unbound": ("unbound", "[1709632807] unbound[1:0] info: 203.0.113.9 x.example.org. A IN", DNS),
    "Route 53": (
        "route53-resolver",
        js({"query_timestamp": ISO, "query_name": "x.example.org.", "srcaddr": "203.0.113.9"}),
        DNS,
    ),
    "Zeek": (
        "zeek",
        "#path\tdns\n#fields\tquery\tanswers\tid.orig_h\tts\tZ\n"
        "x.example.org\t10.0.0.2,10.0.0.3\t203.0.113.9\t1709632807.0\t-",
        DNS | {"dns_answers": ("10.0.0.2", "10.0.0.3"), "event_dataset": "dns"},
    ),
    "Zeek JSON": ("zeek", js(ZEEK), DNS | {"event_dataset": "dns"}),
    "EVE": (
        "suricata-eve",
        '{"timestamp":"2024-03-05T10:00:07.0+0000","event_type":"alert","src_ip":"203.0.113.9",'
        '"alert":{"signature":"SQL injection","severity":1}}',
        ALERT,
    ),
    "fast.log": (
        "suricata-fast",
        "03/05/2024-10:00:07.000000  [**] [1:9:1] SQL injection [**] [Classification: Web] "
        "[Priority: 1] {TCP} 203.0.113.9:4 -> 10.0.0.2:80",
        ALERT,
    ),
    "UFW": (
        "netfilter in syslog",
        f"{SYSLOG} kernel: [1.5] [UFW BLOCK] IN=eth0 OUT= SRC=203.0.113.9 DST=10.0.0.2 LEN=4 "
        "PROTO=TCP SPT=4 DPT=22",
        FLOW | {"event_outcome": "blocked", "network_transport": "tcp"},
    ),
    "Windows Firewall": (
        "w3c",
        "#Fields: date time action src-ip dst-ip dst-port\n"
        "2024-03-05 10:00:07 DROP 203.0.113.9 10.0.0.2 22",
        FLOW | {"event_outcome": "blocked"},
    ),
    "VPC": (
        "aws-vpc-flow",
        "2 1 eni-1 203.0.113.9 10.0.0.2 4 22 6 1 40 1709632807 1709632867 ACCEPT OK",
        FLOW,
    ),
    "ECS in a wrapper": (
        "records",
        js({"Records": [{"@timestamp": ISO, "source": {"ip": "203.0.113.9"}}]}),
        CLIENT,
    ),
    "wevtutil": ("windows-xml", XML + XML, WINDOWS),
    "Event Viewer XML": ("windows-xml", f'<?xml version="1.0"?>\n<Events>{XML}</Events>', WINDOWS),
    "evtx_dump": ("windows-json", js({"Event": TREE}, indent=2) * 2, WINDOWS),
    "NXLog": (
        "windows-json",
        js(FLAT | {"EventTime": "2024-03-05 05:00:07", "@timestamp": "2024-03-05T10:00:09.5Z"}),
        WINDOWS,
    ),
    "Winlogbeat": ("windows-json", js({"_index": "a", "_source": WINLOGBEAT}), WINDOWS),
    "Sentinel": (
        "windows-json",
        js(
            {"TimeGenerated": ISO, "EventID": 4625, "Channel": "Security", "Computer": "pc1"}
            | {"EventData": DATA_XML}
        ),
        WINDOWS,
    ),
    "Wazuh": (
        "windows-json",
        '{"data":{"win":{"system":{"eventID":"4625","channel":"Security","computer":"pc1",'
        f'"systemTime":"{ISO}"}},"eventdata":{{"targetUserName":"ada","ipAddress":"203.0.113.9"}}}}}}}}',
        WINDOWS,
    ),
    "ConvertTo-Json": ("windows-json", js([POWERSHELL, POWERSHELL], indent=4), WINDOWS),
    "EvtxECmd": (
        "windows-csv",
        "TimeCreated,EventId,Channel,Computer,MapDescription,Payload\n"
        '2024-03-05 10:00:07.0000000,4625,Security,pc1,x,"{}"'.format(
            js(
                {"EventData": {"Data": [{"@Name": k, "#text": v} for k, v in DATA.items()]}}
            ).replace('"', '""')
        ),
        WINDOWS,
    ),
    "Event Viewer CSV": (
        "windows-csv",
        "Keywords,Date and Time,Source,Event ID,Task Category\n"
        f"Audit Failure,3/5/2024 10:00:07 AM,Microsoft-Windows-Security-Auditing,4625,Logon,"
        f'"{MESSAGE}"',
        WINDOWS | {"host_name": ""},
    ),
    "CloudTrail's digest": (
        "cloudtrail-digest",
        js({"digestStartTime": ISO, "digestEndTime": ISO, "digestS3Bucket": "b"}),
        {"event_module": "cloud"},
    ),
    "GuardDuty": (
        "guardduty",
        js(
            {"accountId": "1", "type": "Backdoor:EC2/Spambot", "severity": 8, "createdAt": ISO}
            | {"service": {"serviceName": "guardduty"}}
        ),
        {"event_action": "alert", "rule_name": "Backdoor:EC2/Spambot"},
    ),
    "Entra's risk detections": (
        "entra-risk",
        js({"activityDateTime": ISO, "riskEventType": "passwordSpray", "riskLevel": "high"}),
        {"event_reason": "passwordSpray"},
    ),
    "OpenSSH on Windows": (
        "windows-json",
        js(
            {"EventID": 4, "Channel": "OpenSSH/Operational", "SourceName": "OpenSSH"}
            | {"TimeCreated": ISO, "payload": BAD_PASSWORD}
        ),
        FAILED | {"event_module": "windows"},
    ),
    "SQL Server on Windows": (
        "windows-json",
        js(
            {"EventID": 18456, "Channel": "Application", "SourceName": "MSSQLSERVER"}
            | {"TimeCreated": ISO, "EventData": {"Data": ["ada", "Why", " [CLIENT: 203.0.113.9]"]}}
        ),
        FAILED,
    ),
}
