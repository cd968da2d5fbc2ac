"""Records as the providers write them: an example for each cloud rule, and some ordinary work."""

import json
from urllib.parse import quote

from tests.intrusion.events import OUTSIDE

OWN, FOREIGN = "111122223333", "444455556666"
ADA, EVE = "ada@corp.example", "eve@corp.example"
EVERYTHING = json.dumps({"Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]})


def moment(second):
    return f"2025-03-11T12:{second // 60:02}:{second % 60:02}Z"


def aws(call, request=None, *, service="ec2", at=0, who="user/eve", key="AKIA1", **more):
    kind = {"user": "IAMUser", "root": "Root"}.get(who.partition("/")[0], "AssumedRole")
    return {
        "eventTime": moment(at),
        "eventSource": f"{service}.amazonaws.com",
        "eventName": call,
        "sourceIPAddress": OUTSIDE,
        "recipientAccountId": OWN,
        "userIdentity": {"type": kind, "arn": f"arn:aws:iam::{OWN}:{who}", "accessKeyId": key},
        "requestParameters": request,
    } | more


def console(result, **more):
    return aws("ConsoleLogin", service="signin", responseElements={"ConsoleLogin": result}, **more)


def m365(operation, parameters=None, *, at=0, **more):
    return {
        "CreationTime": moment(at)[:-1],
        "Operation": operation,
        "Workload": "Exchange",
        "UserId": EVE,
        "ClientIP": OUTSIDE,
        "Parameters": [{"Name": k, "Value": v} for k, v in (parameters or {}).items()],
    } | more


def changed(operation, name, new, old=""):
    return m365(operation, ModifiedProperties=[{"Name": name, "NewValue": new, "OldValue": old}])


def sign_in(code=0, *, at=0, user=EVE, **more):
    named = {"userPrincipalName": user, "ipAddress": OUTSIDE, "status": {"errorCode": code}}
    return {"createdDateTime": moment(at)} | named | more


def okta(kind, result="SUCCESS", *, at=0, user=EVE):
    return {
        "published": moment(at),
        "eventType": kind,
        "actor": {"alternateId": user},
        "client": {"ipAddress": OUTSIDE},
        "outcome": {"result": result},
    }


def ports(low, network="0.0.0.0/0", high=None, protocol="tcp"):
    span = {"ipProtocol": protocol, "fromPort": low, "toPort": high or low}
    return span | {"ipRanges": {"items": [{"cidrIp": network}]}}


def opening(*rules):
    return aws("AuthorizeSecurityGroupIngress", {"ipPermissions": {"items": rules}})


def ingress(port, network="0.0.0.0/0"):
    return opening(ports(port, network))


def allow(action, whom=None, **more):
    return {"Effect": "Allow", "Action": action, "Principal": whom} | more


def bucket_policy(*statements):
    return aws("PutBucketPolicy", {"bucketPolicy": {"Statement": statements}})


def policy(call, *statements, spell=str):
    text = json.dumps({"Statement": statements}, indent="\t", separators=(" ,", " : "))
    return aws(call, {"policyDocument": spell(text)})


def located(country, **more):
    return sign_in(location={"countryOrRegion": country}, **more)


def snapshot(change, account):
    permission = {change: {"items": [{"userId": account}]}}
    return aws("ModifySnapshotAttribute", {"createVolumePermission": permission})


def trusting(account):
    statement = {"Effect": "Allow", "Principal": {"AWS": f"arn:aws:iam::{account}:root"}}
    return aws("CreateRole", {"assumeRolePolicyDocument": json.dumps({"Statement": [statement]})})


def each(call, name, count=10, request=None, **more):
    return [aws(call, {name: f"n{n}"} | (request or {}), at=n, **more) for n in range(count)]


SERVER = "assumed-role/web/i-0123456789abcdef0"
ONLY_TLS = allow("s3:*", "*", Effect="Deny", Condition={"Bool": {"aws:SecureTransport": "false"}})
PLATFORMS = ("Android", "iPhone", "Macintosh", "Linux")

EXAMPLES = {
    "mail-forwarded-outside": m365("Set-Mailbox", {"ForwardingSmtpAddress": "smtp:a@b.example"}),
    "mail-forwarded-inside": m365("New-InboxRule", {"ForwardTo": ADA}),
    "mail-protocol-enabled": m365("Set-CASMailbox", {"ImapEnabled": "True"}),
    "mail-hidden": m365("New-InboxRule", {"DeleteMessage": "True"}),
    "mailbox-delegated": m365("Add-MailboxPermission", {"AccessRights": "FullAccess"}),
    "mfa-fatigue": [sign_in(500121, at=n * 20) for n in range(5)],
    "mfa-sweep": [sign_in(at=n, userAgent=name) for n, name in enumerate(PLATFORMS)],
    "cloud-mail-searched": m365("New-ComplianceSearchAction"),
    "cloud-bulk-download": [m365("FileDownloaded", at=n) for n in range(200)],
    "cloud-traffic-mirrored": aws("CreateTrafficMirrorSession"),
    "cloud-secrets-read": each("GetSecretValue", "secretId"),
    "cloud-secrets-sought": aws("GetPasswordData"),
    "cloud-start-up-scripts-read": each(
        "DescribeInstanceAttribute", "instanceId", request={"attribute": "userData"}
    ),
    "cloud-server-key-elsewhere": [
        aws("GetObject", who=SERVER, sourceIPAddress="198.51.100.1"),
        aws("GetCallerIdentity", who=SERVER, at=5),
    ],
    "cloud-provider-warning": sign_in(riskLevelDuringSignIn="high"),
    "cloud-attack-blocked": okta("security.threat.detected", "DENY"),
    "cloud-logging-off": aws("StopLogging", {"name": "main"}),
    "cloud-logging-changed": aws("DeleteLogGroup"),
    "cloud-protection-off": m365("Remove-AntiPhishPolicy"),
    "cloud-policy-weakened": okta("policy.rule.deactivate"),
    "cloud-port-opened": ingress(22),
    "cloud-service-exposed": ingress(8080),
    "cloud-attack-tool": sign_in(userAgent="azurehound/v2"),
    "cloud-calls-denied": [aws(f"Get{n}", at=n, errorCode="AccessDenied") for n in range(10)],
    "cloud-surveyed": [aws("ListThings", service=f"s{n}", at=n) for n in range(15)],
    "cloud-rights-listed": aws("GetAccountAuthorizationDetails"),
    "cloud-mail-quota-checked": [
        aws(call, service="ses") for call in ("GetSendQuota", "ListIdentities", "GetAccount")
    ],
    "cloud-remote-command": aws("SendCommand", {"documentName": "AWS-RunShellScript"}),
    "cloud-sessions-opened": each("StartSession", "target", 3, service="ssm"),
    "cloud-data-shared": snapshot("add", FOREIGN),
    "cloud-links-shared": [m365("AnonymousLinkCreated", ObjectId=f"/{n}") for n in range(10)],
    "cloud-root-used": console("Success", who="root"),
    "cloud-sign-in-without-mfa": console("Success", additionalEventData={"MFAUsed": "No"}),
    "cloud-unusual-sign-in": sign_in(authenticationProtocol="deviceCode"),
    "cloud-mass-deletion": each("DeleteBucket", "bucketName"),
    "cloud-files-deleted": [m365("FileDeleted", at=n) for n in range(200)],
    "cloud-accounts-deleted": [m365("Delete user.", ObjectId=f"{n}@a.example") for n in range(3)],
    "cloud-admin-removed": changed("Remove member from role.", "Role.DisplayName", "", "Admin"),
    "cloud-recovery-weakened": aws("ScheduleKeyDeletion"),
    "cloud-ransom-note": aws("PutObject", {"key": "FILES-DELETED.txt"}),
    "cloud-objects-encrypted": each(
        "CopyObject", "key", request={"x-amz-server-side-encryption-customer-algorithm": "AES256"}
    ),
    "cloud-resources-hijacked": aws("RunInstances", {"instanceType": "p3.16xlarge"}),
    "cloud-account-created": aws("CreateUser", {"userName": "backup"}, service="iam"),
    "cloud-credential-added": okta("system.api_token.create"),
    "cloud-trust-added": trusting(FOREIGN),
    "cloud-sign-in-route-added": aws("CreateSAMLProvider"),
    "cloud-consent-granted": changed("Consent to application.", "Permissions", "Scope: Mail.Read"),
    "cloud-consent": changed("Consent to application.", "Permissions", "Scope: openid"),
    "cloud-mfa-removed": aws("DeactivateMFADevice", {"userName": "ada"}),
    "cloud-mfa-changed": okta("user.mfa.factor.reset_all"),
    "cloud-device-enrolled": m365("User registered security info"),
    "cloud-code-changed": aws("UpdateFunctionCode20150331v2"),
    "cloud-admin-granted": aws("PutUserPolicy", {"policyDocument": EVERYTHING}),
    "cloud-rights-granted": aws("AddUserToGroup", {"groupName": "billing"}),
    "cloud-two-countries": [located("US"), located("NG", at=600)],
    "cloud-malware-stored": m365("FileMalwareDetected"),
    "mailbox-read-in-bulk": m365("MailItemsAccessed", {"IsThrottled": "True"}),
    "mailboxes-read": [m365("MailItemsAccessed", MailboxOwnerUPN=f"{n}@a.b") for n in range(10)],
    "mfa-flood": [okta("system.push.send_factor_verify_push", at=n) for n in range(10)],
    "cloud-doors-tried": each("AssumeRole", "roleArn", errorCode="AccessDenied"),
    "cloud-access-given": aws("PutPermission", {"principal": "*"}, service="events"),
    "cloud-servers-ended": aws(
        "TerminateInstances", {"instancesSet": {"items": [{"instanceId": n} for n in range(10)]}}
    ),
    "cloud-files-renamed": [
        m365("FileRenamed", SourceFileExtension="docx", DestinationFileExtension="locked")
    ]
    * 50,
    "cloud-mail-flood": [m365("Send", at=n) for n in range(200)],
    "cloud-regions-filled": [aws("RunInstances", awsRegion=f"r{n}") for n in range(5)],
}

BY_CONSOLE = {"type": "IAMUser", "userName": "eve", "invokedBy": "signin.amazonaws.com"}
ONE_ACCOUNT = {"StringEquals": {"aws:PrincipalAccount": FOREIGN}}
ANY_ADDRESS = {"IpAddress": {"aws:SourceIp": "0.0.0.0/0"}}

FURTHER = [
    ("cloud-data-shared", bucket_policy(allow("s3:*", "*", Condition=ONE_ACCOUNT))),
    ("cloud-data-shared", bucket_policy(allow("s3:*", "*", Condition=ANY_ADDRESS))),
    ("cloud-data-shared", bucket_policy(allow("s3:*", NotPrincipal={"AWS": OWN}))),
    ("cloud-data-shared", snapshot("add", FOREIGN) | {"userIdentity": BY_CONSOLE}),
    ("cloud-admin-granted", policy("PutRolePolicy", {"Effect": "Allow", "NotAction": "s3:*"})),
    ("cloud-admin-granted", policy("PutRolePolicy", allow("iam:Put*", Resource="*"))),
    ("cloud-policy-weakened", aws("DeleteFirewall", service="network-firewall")),
    ("cloud-policy-weakened", aws("UpdateMacieSession", {"status": "PAUSED"}, service="macie2")),
    ("cloud-policy-weakened", m365("Set-SafeAttachmentPolicy", {"Action": "Allow"})),
    ("cloud-policy-weakened", okta("security.behavior.settings.delete")),
    ("cloud-logging-changed", aws("UpdateDistribution", {"logging": {"enabled": False}})),
    ("cloud-root-used", aws("RunInstances", who="root")),
    ("cloud-secrets-read", [aws("GetSecretValue", {"id": n}, at=n * 200) for n in range(10)]),
    ("cloud-data-shared", bucket_policy(allow("s3:GetObject", "*"), ONLY_TLS)),
    ("cloud-data-shared", aws("CreateResourceShare", {"principals": [FOREIGN]})),
    ("cloud-admin-granted", policy("PutUserPolicy", allow("*"), ONLY_TLS)),
    ("cloud-admin-granted", policy("PutRolePolicy", allow(["s3:Get*", "iam:*"]))),
    ("cloud-admin-granted", aws("AttachUserPolicy", {"policyArn": "a:policy/IAMFullAccess"})),
    ("cloud-trust-added", policy("CreateRole", allow("sts:*", {"AWS": [OWN, FOREIGN]}))),
    ("cloud-trust-added", policy("CreateRole", allow("sts:*", {"AWS": "*"}), spell=quote)),
    ("cloud-port-opened", opening(ports(80, high=65535))),
    ("cloud-port-opened", opening(ports(-1, protocol="icmp"), ports(22))),
    ("cloud-port-opened", aws("AuthorizeSecurityGroupIngress", ports(3389))),
    ("cloud-unusual-sign-in", sign_in(clientAppUsed="IMAP4")),
    ("mail-hidden", m365("New-InboxRule", {"Name": "All", "MarkAsRead": "True"})),
]

ORDINARY = {
    "all rights to one bucket": policy("PutRolePolicy", allow("*", Resource="arn:aws:s3:::b/*")),
    "all rights but IAM": policy("PutRolePolicy", {"Effect": "Allow", "NotAction": "iam:*"}),
    "a forgotten password": okta("user.account.reset_password")
    | {"target": [{"alternateId": EVE}]},
    "a sender that is archived": m365("New-InboxRule", {"From": ADA, "MoveToFolder": "Archive"}),
    "invoices that are filed": m365(
        "New-InboxRule", {"SubjectContainsWords": "invoice", "MoveToFolder": "Invoices"}
    ),
    "Exchange's own upkeep": m365(
        "Set-Mailbox",
        {"AuditEnabled": "False"},
        UserId="NT AUTHORITY\\SYSTEM (Microsoft.Exchange.ServiceHost)",
    ),
    "an expired session, by name": [
        m365("UserLoginFailed", at=n, LogonError="SsoArtifactExpiredDueToConditionalAccess")
        for n in range(30)
    ],
    "a web server's port": ingress(443),
    "SSH from the office": ingress(22, "198.51.100.0/24"),
    "the web for all and SSH for the office": opening(ports(443), ports(22, "10.0.0.0/8")),
    "an account that is shut out": bucket_policy(allow("s3:*", {"AWS": FOREIGN}, Effect="Deny")),
    "delivery of logs": bucket_policy(allow("s3:PutObject", {"AWS": FOREIGN}), ONLY_TLS),
    "a bucket for one network": bucket_policy(
        allow("s3:*", "*", Condition={"StringEquals": {"aws:SourceVpce": "vpce-1"}})
    ),
    "notices filed as read": m365("New-InboxRule", {"From": ADA, "MarkAsRead": "True"}),
    "forwarding set to null": m365("Set-Mailbox", {"ForwardingSmtpAddress": "$null"}),
    "a journey": [located("US"), located("CA", at=3500)],
    "a share that is ended": snapshot("remove", FOREIGN),
    "a role for the same account": trusting(OWN),
    "one secret, again and again": [
        aws("GetSecretValue", {"secretId": "db"}, at=n) for n in range(50)
    ],
    "the provider's own work": aws("DeleteFlowLogs", userIdentity={"type": "AWSService"}),
    "a small server": aws("RunInstances", {"instanceType": "t3.micro", "maxCount": 1}),
    "a rule that files newsletters": m365("New-InboxRule", {"Name": "N", "MoveToFolder": "News"}),
    "forwarding switched off": m365("Set-Mailbox", {"ForwardingSmtpAddress": ""}),
    "auditing switched on": m365("Set-Mailbox", {"AuditEnabled": "True"}),
    "a shared calendar": m365("Add-MailboxFolderPermission", {"Identity": "ada:\\Calendar"}),
    "a second factor, then in": [sign_in(50074), sign_in(at=9)],
    "expired tokens": [sign_in(70044, at=n) for n in range(30)],
    "a slip": [okta("user.session.start", "FAILURE"), okta("user.session.start", at=9)],
}
