-- The store in format-1.db, as Postgres holds it.
CREATE TABLE sessions (
    id          TEXT COLLATE "C" PRIMARY KEY,
    owner       TEXT NOT NULL,
    parent      TEXT COLLATE "C",
    created_ms  BIGINT NOT NULL,
    wrapped_key BYTEA,
    ending      TEXT
);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE TABLE events (
    position   BIGINT PRIMARY KEY,
    latest_ms  BIGINT NOT NULL,
    session_id TEXT COLLATE "C" NOT NULL,
    seq        BIGINT NOT NULL,
    time_ms    BIGINT NOT NULL,
    type       TEXT NOT NULL,
    decision   TEXT,
    tool       TEXT,
    call_id    TEXT,
    violations TEXT NOT NULL,
    hash       BYTEA NOT NULL,
    public     TEXT NOT NULL,
    private    BYTEA,
    UNIQUE (session_id, seq)
);
CREATE TABLE counter (
    position  BIGINT NOT NULL,
    latest_ms BIGINT NOT NULL
);
INSERT INTO counter VALUES (0, 0);
CREATE TABLE snapshots (
    session_id TEXT COLLATE "C" PRIMARY KEY,
    seq        BIGINT NOT NULL,
    state      BYTEA NOT NULL
);
CREATE TABLE variables (
    session_id TEXT COLLATE "C" NOT NULL,
    id         TEXT COLLATE "C" NOT NULL,
    seq        BIGINT NOT NULL,
    ordinal    BIGINT NOT NULL,
    size       BIGINT NOT NULL,
    meta       BYTEA NOT NULL,
    content    BYTEA NOT NULL,
    PRIMARY KEY (session_id, id)
);
CREATE TABLE parts (
    session_id TEXT COLLATE "C" NOT NULL,
    upload     BIGINT NOT NULL,
    part       BIGINT NOT NULL,
    content    BYTEA NOT NULL,
    PRIMARY KEY (session_id, upload, part)
);
CREATE TABLE approvals (
    id         TEXT COLLATE "C" PRIMARY KEY,
    session_id TEXT COLLATE "C" NOT NULL,
    owner      TEXT NOT NULL,
    seq        BIGINT NOT NULL,
    created_ms BIGINT NOT NULL,
    expires_ms BIGINT NOT NULL,
    status     TEXT NOT NULL,
    summary    TEXT NOT NULL,
    detail     BYTEA
);
CREATE INDEX approvals_by_age ON approvals (created_ms, seq, id);
CREATE INDEX approvals_by_status ON approvals (status, expires_ms);
CREATE INDEX approvals_by_session ON approvals (session_id);
CREATE TABLE principals (
    digest     BYTEA NOT NULL,
    session_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (digest, session_id)
);
CREATE INDEX principals_by_session ON principals (session_id);
CREATE TABLE policies (
    digest TEXT PRIMARY KEY,
    source BYTEA NOT NULL
);
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value BYTEA NOT NULL
);
ALTER TABLE variables ALTER content SET STORAGE EXTERNAL;
ALTER TABLE parts ALTER content SET STORAGE EXTERNAL;
ALTER TABLE snapshots ALTER state SET STORAGE EXTERNAL;
ALTER TABLE approvals ALTER detail SET STORAGE EXTERNAL;
CREATE TABLE schema_versions (version BIGINT PRIMARY KEY);
INSERT INTO schema_versions VALUES (1);
INSERT INTO sessions VALUES ('erased', 'agent', NULL, 1798875863872, NULL, 'erased');
INSERT INTO sessions VALUES ('kept', 'agent', NULL, 1798875863869, '\x54dffd5b4b119651aec1f22b6b7dc2b151196733c3e5d5aade7ccd8a1c31e0dcff64669b4e07f37bad9bc787f7e1417e7a3bb8fa30af698e1387a401', NULL);
INSERT INTO events VALUES (1, 1798875863869, 'kept', 1, 1798875863869, 'session_created', NULL, NULL, NULL, '', '\x747678097ad2979069608a11e53beffdb0181b4746f246ecb8da1526dc02b9e9', '{"session_id":"kept","seq":1,"time":"2027-01-02T07:44:23.869Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"session_created","capabilities":[],"context":{"integrity":"trusted","confidentiality":"public"}}', '\x87448d18dd84f14982f5df9471e0784c2f9c484c0c4363f464d03f634bfa3337d70a640cbe99748247c15a618e0c43e162cd0c26658ea158962404d34c930eeb314059fcf827b756af4f0e06f19ddd8d06db11bdba4f4ef974e223dd016e64e51d596f23f7687e2fbbc19397e0c4c29c0f97ccb459b536967641bb6fe4b4791e8cbc81d9000c707fe8053dd9caf769cd4f06025d9fdb93f9c244ea9f8702d3d5ca52375efbccd17f7f07285dfe26a89d853750a65e3e51f817639b38879701dd14973914b24d6c5c16bb13aa60ffd9ee8e6a37db3921f6779a9c71665ac85751b39f49d5bfba243a8669ee304de7a76b51ff87a144f6600e79d5de6b9797b544b1ab9bb33ebb9dd91d0a4da74864e9f90edc1a464f8c05fdee468b2b96525d446facab391b4663f896fcb1262003f397c91f4d');
INSERT INTO events VALUES (2, 1798875863872, 'erased', 1, 1798875863872, 'session_created', NULL, NULL, NULL, '', '\x7688e37bd4c6eea8bd3779f0692d972d52e84ddc4a61c2016b45b51eb7ef8020', '{"session_id":"erased","seq":1,"time":"2027-01-02T07:44:23.872Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"session_created","capabilities":[],"context":{"integrity":"trusted","confidentiality":"public"}}', NULL);
INSERT INTO events VALUES (3, 1798875863874, 'erased', 2, 1798875863874, 'session_erased', NULL, NULL, NULL, '', '\x9c31541a43173e23b778823ec8402c70ef8300737a7e1502a14ebfefaba2cf78', '{"session_id":"erased","seq":2,"time":"2027-01-02T07:44:23.874Z","actor":"approver","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"session_erased"}', NULL);
INSERT INTO events VALUES (4, 1798875863876, 'kept', 2, 1798875863876, 'run_started', NULL, NULL, NULL, '', '\x19af42d36356d397281175bdaeec7fda3e0ed6570b8111219a8a9edbc156bb93', '{"session_id":"kept","seq":2,"time":"2027-01-02T07:44:23.876Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"run_started"}', NULL);
INSERT INTO events VALUES (5, 1798875863876, 'kept', 3, 1798875863876, 'label', NULL, NULL, NULL, '', '\xab8ce824a6c860acf61c0eba2d19e0cfbaf46bf360508e88342ef6f8289828a3', '{"session_id":"kept","seq":3,"time":"2027-01-02T07:44:23.876Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"label","channel":"user","items":[{"label":{"integrity":"trusted","confidentiality":"public"},"digest":"f8bb5c45cbb53be578e4c0d7160ff12d","fate":"shown"}],"joined":{"integrity":"trusted","confidentiality":"public"},"turns":["var_400ca42f25bcb26d"]}', NULL);
INSERT INTO events VALUES (6, 1798875863877, 'kept', 4, 1798875863877, 'check', 'allow', 'fetch', 'f', '', '\x06dc43158c8cf48b7ec78dd5922efaf0084f173b1a189acd623fba9a7380e3ef', '{"session_id":"kept","seq":4,"time":"2027-01-02T07:44:23.877Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"check","call_id":"f","tool":"fetch","decision":"allow","violations":[],"context":{"integrity":"trusted","confidentiality":"public"},"arguments_label":{"integrity":"trusted","confidentiality":"public"},"result_label":{"integrity":"untrusted","confidentiality":"public"},"arguments_digest":"79b74a913cf4b8fc3b2cb711d8b09082"}', NULL);
INSERT INTO events VALUES (7, 1798875863878, 'kept', 5, 1798875863878, 'label', NULL, 'fetch', 'f', '', '\xafdf384c83193672c03e4d54819127151184e541ec1b25049c0321a956f89c96', '{"session_id":"kept","seq":5,"time":"2027-01-02T07:44:23.878Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"label","call_id":"f","tool":"fetch","items":[{"label":{"integrity":"untrusted","confidentiality":"public"},"digest":"5d713a3efa8eae0a0f3ac99fb5d22e3e","fate":"hidden","variable":"var_c80244e88117bea2"}],"joined":{"integrity":"trusted","confidentiality":"public"}}', NULL);
INSERT INTO events VALUES (8, 1798875863878, 'kept', 6, 1798875863878, 'sealed', NULL, NULL, NULL, '', '\xc90449c102ae61ed5fbbbd36d4eadf701c78365adcc65b075502f9cf61b93724', '{"session_id":"kept","seq":6,"time":"2027-01-02T07:44:23.878Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"sealed","variables":["var_048f440bb580f6a8"]}', NULL);
INSERT INTO events VALUES (9, 1798875863880, 'kept', 7, 1798875863880, 'check', 'allow', 'fetch', 'older', '', '\x4640f7186df3ec14c28859cbace8ce24625c9f33814e34da6d5848e8e1ffcad0', '{"session_id":"kept","seq":7,"time":"2027-01-02T07:44:23.88Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"check","call_id":"older","tool":"fetch","decision":"allow","violations":[],"context":{"integrity":"trusted","confidentiality":"public"},"arguments_label":{"integrity":"trusted","confidentiality":"public"},"result_label":{"integrity":"untrusted","confidentiality":"public"},"arguments_digest":"79b74a913cf4b8fc3b2cb711d8b09082"}', NULL);
INSERT INTO events VALUES (10, 1798875863881, 'kept', 8, 1798875863881, 'check', 'allow', 'pay', 'call_7f8e06df1df5f661a4e09e0c6400fb54', '', '\x32e8e589e496c650cc2cf5495bf30b392f52751e106db0050a7c872b42b38b08', '{"session_id":"kept","seq":8,"time":"2027-01-02T07:44:23.881Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"check","call_id":"call_7f8e06df1df5f661a4e09e0c6400fb54","tool":"pay","decision":"allow","violations":[],"context":{"integrity":"untrusted","confidentiality":"public"},"arguments_label":{"integrity":"trusted","confidentiality":"public"},"result_label":{"integrity":"untrusted","confidentiality":"public"},"arguments_digest":"238de15ad6bc5fe10c7cb67532d91783","charge":{"budgets":["money"]}}', NULL);
INSERT INTO events VALUES (11, 1798875863882, 'kept', 9, 1798875863882, 'check', 'deny', 'deploy', 'call_964209bbb88db6903c69a0c7de2d3240', ',untrusted_context,', '\x4ae94b13edf8b277154916a4868988ead927538f9765b4245185a85466c326f6', '{"session_id":"kept","seq":9,"time":"2027-01-02T07:44:23.882Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"check","call_id":"call_964209bbb88db6903c69a0c7de2d3240","tool":"deploy","decision":"deny","violations":[{"type":"untrusted_context","caused_by":[{"seq":7,"tool":"fetch"}]}],"context":{"integrity":"untrusted","confidentiality":"public"},"arguments_label":{"integrity":"trusted","confidentiality":"public"},"result_label":{"integrity":"trusted","confidentiality":"public"},"arguments_digest":"ed979bc70fb73549ebd6f0644eb6495f"}', NULL);
INSERT INTO events VALUES (12, 1798875863882, 'kept', 10, 1798875863882, 'approval', NULL, 'deploy', 'call_964209bbb88db6903c69a0c7de2d3240', '', '\x58d2ba82dcb5baa6e526ae07bbef3e002ba0f84604c5406b4c86d5902c235178', '{"session_id":"kept","seq":10,"time":"2027-01-02T07:44:23.882Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"approval","approval_id":"apr_25a4b1294e5fff4e93c14e8ada06c1f9","call_id":"call_964209bbb88db6903c69a0c7de2d3240","tool":"deploy","status":"pending","binding":{"call":"ed979bc70fb73549ebd6f0644eb6495f","label":{"integrity":"untrusted","confidentiality":"public"},"violation_types":["untrusted_context"],"expires_at":"2027-01-02T08:44:23.882Z"}}', NULL);
INSERT INTO events VALUES (13, 1798875863883, 'kept', 11, 1798875863883, 'check', 'allow', 'fetch', 'open', '', '\xb5cd25d2161048eb6cb0840c1ae71a59dcdf145666931672ea5a3dc38ccc9c80', '{"session_id":"kept","seq":11,"time":"2027-01-02T07:44:23.883Z","actor":"agent","policy":"43316da5d6f75cc2c81d0e5f199763ba","type":"check","call_id":"open","tool":"fetch","decision":"allow","violations":[],"context":{"integrity":"untrusted","confidentiality":"public"},"arguments_label":{"integrity":"trusted","confidentiality":"public"},"result_label":{"integrity":"untrusted","confidentiality":"public"},"arguments_digest":"79b74a913cf4b8fc3b2cb711d8b09082"}', NULL);
INSERT INTO snapshots VALUES ('kept', 8, '\xd924923600958d435807b227ccbc35607bb4cd9798b84f0ffd528a362851bea32d52ef178d3e978b9d32c5a6110067affd2dcb8f7f0a5f80a7b9185f1226e7ac1af8555265329200a8e3549b45c42accf7eea5112754e2a2198c5445dae08e376f1c2f3e1d42078f457ba22ebdc7f67a79d25fc871475a110738fa7899b9103281e9513a288c2b47d026f3a51d5d2027d03551b607d4e9090f00d60ef7aa1e6ce89f621864b6598defdbd30e1ff6fd95b211769646cbaca58e7130e255b49de5215edc22935c8cf50d0e9d8ad317eeef199c398c19c05f5eadb24113812d909edb228f0e9cd84326a5cd9c61ee2beed89fa6833b1cf48a5d7dc92c5f46f0ac044b28388cb3bedd0f4d2b302534c36f19e220478318890a1c75a04d25be9cfd0ca290b007d429987f0b20bcc1d3d20a1abb5943601894405cd0f7eedb7eb08aadd8548f69f696cc0d54b52507acbe73a8042fce8b067edbd289f16b84de4f4b2f712219e542b2b269fa46e66779ba32be481e0a8784e02d7a29ffb1ed5881cf5418cf0cc5b5c296c16ae8f399d9118626818d66c4c02e76f562f7ecea5eb52fbf194eb2cf66f4637cabce6df0dc1edbc7a4cf9c57a14f79e89668c2ecf8f35e408ffdc4957cd935193f276e171688bf8d24ba04172eb0fcca7c5846c2c5a08c27ac74061216a592178424fb4eb480dc96ac549b097d44626ba9d86b466a0211efe2d08a65123f61128545dbb2e6efc92335ca7ce4fc443b6e601c06a91549569aa059f7ad6a8b674f0e1cfb3571c9dfd70eef5cede82491c94f2a1929cf04ec782f56898bcbbb6d2a6a43057802890b9f31da68f352680d919bd7f08516820959511fbb521159b81b3dec3bc1907750dd72034fc9ab292b82173cb922ae178e17c7f4cde3c2af53d44dc7f2e09b65c3f66e1b36b2dd2136438ebfd4812c1d7864aa66e82eb6d98ca3ee865fb5824e1852f93024d4016010cb84077a851beb78cb62f56a872ae0aa6cf6090c9c93de213d5d0bc2c0a319fdb954ddf3e7a3ce9980d18f49354ba706450e55b4e83023554b79b9d25dbc48ba4ce3f9391a2ae3ccaca9cb0a9ffe97ec9654b9415a519c80e0fa7295aed1f5fb1cbe9fb9f10dd0b18986bfa4437ebb51839d2863731b048123c8a5fbae4bc981726714e8b4c9d462a4f2e75eb06450632385de629b2d988f70b6c1b2ef9e13ffb693ec8bdf054f0d663b07a73b2399ebe14dbd7a1b0e86d0b82589e6206f17147ba828fbe0baf7878160f98846546f5f352b52d23b488b8d3c3b1c403a4df5cbe31813a2d33414a97f8acf1877d1e45be6b1aa3450cc7697631f02e2dccacb652e327736d82394e0ed8db17adee2ab974befe03ed368efdc2cd6ff06d29efe77757eee3bb37e749018b033ed15c1d4097aaed1b12ab1f67869f310bde45a65fab63f5be0ddc403a02d54ba45931772686dfd1433b6b2c623b1f6ffa5ce4cf771ad022ef7431736cad749f4b0');
INSERT INTO variables VALUES ('kept', 'var_400ca42f25bcb26d', 3, 0, 21, '\x19baff7996a9b148b0ce91baf51a8e66019819d968885eb3f90ba22610d8af9e5faf417d699f50e3adb2d059f3adbf041ade8df792d93663573157a75229d42cb0bb3f3e1491d1a047ed4001570a7b74aad7fb5673f7b99ba82e77af0eb1fc1b260350c9e29101b46846e2952d6d4e69a01682f9c91a10a2b791558ae248e00e6ab6347b4be0c78f25029b52ba73', '\x2f09647710c7185fc12d5577967272797a738681d20334d7db0dcdd4fc1fcec0da677b12dcd41592534800d72e7f802db900');
INSERT INTO variables VALUES ('kept', 'var_048f440bb580f6a8', 6, 0, 13, '\x23bbf2ec7802bedf499801fea85dd007c3772e2d7cfc0826fbea015dcbecd3b4d30b173e175b156ecfa6d5f089b3e2b670cc40b512af5a6829b3ee69c8eef2becdc398b18cedb2585f29cecbb5ca06f3bbb99a3ce49f819623218b602cef28382e0594008d3cf4400cb857c00eb0b62d5d65a6d0dcc8607faf963311d283a19ffbfb928ab60359fe90c280262d4abff86b6099b87e85fa686ff85c8116f5e2dc6e9cd6d7c0b2b4a0708186d0713f5ba5fe51bb', '\xd5afe8a51736f91fa98acbab5704493fd66f6f4a82e00c3eb7a61f0e0a3f2a5b28f3698f280bc2769500');
INSERT INTO variables VALUES ('kept', 'var_c80244e88117bea2', 6, 1, 38, '\xd0b737fbe87d92b720bab03d90901a32b3e60d492781e4c2cf9317cc687c501cc8601fdc34a758fa3839ca723250f59be4828173f9a3047d9ebe8ae054ae236b8946ce0fcd3ad0ad726fc67d571e8e1b970b5c77de6c91180cc54abd1549348edaf0bb586d6c7255c58a06a8d41573fd519aedb368f2600d067b3e0948ba6300cb0e9e4ea86b8c0a350fdf0a', '\x8a61a102834cdaa7d5b086c724b9cbee7b594348523f7a043959cc7759c0fc153b16491d401afd248174004f582dd42da692d4adbf9de556080715b2f7efe89b512200');
INSERT INTO approvals VALUES ('apr_25a4b1294e5fff4e93c14e8ada06c1f9', 'kept', 'agent', 10, 1798875863882, 1798879463882, 'pending', '{"call_id":"call_964209bbb88db6903c69a0c7de2d3240","tool":"deploy"}', '\x4dd96e30d63dd40362d213caecf6de83892373752c451a4049a07090b55fcc1f6a76a23819897bae13c29df9e929eb15f2144592c0789c99b9db668e2ceda88dd91fb2ad24615ebfc7fe706b32c1a41d1edc1c65cb23548401e578b464a4667dcaec4b134907bc035d05ac8bc575b47792f51bd24a3cb536b7bab320b99dca09912cb8d4836d8690674f4e58cddb4ae614fc9cf3d4c249a6f0937688fc15649a719f056f481a4464d9741100b3742da2fab76061606b077b6f36bc48b64157093e2fdb104ead1a7b646f2f5b3b1290dd24e4d5044b5a5a655e74373dd6eaad74384da2909477b4fc2624d06b01bc651097dc51b2dc584a2f960c451b83fa0b373c6fa0dba3d33ee6c8f9c5f13476549f5ab6b7a30dc89c09439a42f3f0070ae5411762c219a80f9674b967d18003f1be669421bc42f58600e28d205c3a289a05d8db4814505668e22d8586ff28305ef621fb74fdfe63828e8d7ecc508c881a8ea2741674cc9b1788c9522785899576c3b33b875ea27f318896d7dab8ae91211ed4317381eecc94bffba7c5d791380b69b72e6c16cec4224e2e3532ba224ca3a1cb05d3fcd2f7a334d572b88797bce383e665c785bdfae628e7e300');
INSERT INTO principals VALUES ('\x1e102d2352f7f2ad30c0b19bdb016fa3a0c544688aea42251f6f838f5d5ff795', 'kept');
INSERT INTO policies VALUES ('43316da5d6f75cc2c81d0e5f199763ba', '\x232054686520706f6c69637920756e646572207768696368207468652073746f72657320696e207468697320666f6c6465722077657265207772697474656e2e0a6d6f64653a20617070726f76650a6d61785f746f6f6c5f686f70733a20313030300a7365637265745f7061747465726e733a207b7469636b65743a20275449434b45542d5c642b277d0a627564676574733a207b6d6f6e65793a203130307d0a746f6f6c733a0a202066657463683a207b616363657074735f756e747275737465643a20747275657d0a2020736176653a207b736f757263655f696e746567726974793a20747275737465642c20616363657074735f756e747275737465643a20747275652c20616363657074735f736563726574733a20747275652c206d61785f616c6c6f7765645f636f6e666964656e7469616c6974793a20707269766174657d0a20206465706c6f793a207b736f757263655f696e746567726974793a20747275737465647d0a20207061793a207b617267756d656e74733a207b616d6f756e743a207b747970653a206d6f6e65792c207768656e5f756e747275737465643a207b6275646765743a206d6f6e65792c2066726f6d3a205b757365725f7475726e5d7d7d7d7d0a');
INSERT INTO settings VALUES ('key_check', '\x119e3f2c2bd76a32ff39c2bb5d124a89eb5ee597d048ff8ce99fbb9dd4d60c79');
UPDATE counter SET position = 13, latest_ms = 1798875863883;
