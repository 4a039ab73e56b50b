// A client on another stack than the station's: it reads, subscribes and acknowledges, and prints what it saw.
// node opcua_client.mjs PORT NAME TOKEN CERTIFICATE_FOLDER

import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const opcua = require("node-opcua-client");
const { OPCUACertificateManager } = require("node-opcua-certificate-manager");

const [port, userName, password, rootFolder] = process.argv.slice(2);
const value = (path) => ({ nodeId: `ns=2;s=${path}`, attributeId: opcua.AttributeIds.Value });
const say = (seen) => console.log(`seen ${JSON.stringify(seen)}`);

const client = opcua.OPCUAClient.create({
  securityMode: opcua.MessageSecurityMode.SignAndEncrypt,
  securityPolicy: opcua.SecurityPolicy.Aes256_Sha256_RsaPss,
  clientCertificateManager: new OPCUACertificateManager({ rootFolder, automaticallyAcceptUnknownCertificate: true }),
  connectionStrategy: { maxRetry: 0 },
});
await client.connect(`opc.tcp://127.0.0.1:${port}`);
const session = await client.createSession({ type: opcua.UserTokenType.UserName, userName, password });
const subscription = await session.createSubscription2({ requestedPublishingInterval: 20, publishingEnabled: true });

const block = await subscription.monitor(value("Handshake.Block"), { queueSize: 100 }, opcua.TimestampsToReturn.Both);
const waiting = new Promise((resolve) => block.on("changed", (data) => data.value.value[13] && resolve(data.value.value)));
const events = await subscription.monitor(
  { nodeId: "ns=2;s=Station", attributeId: opcua.AttributeIds.EventNotifier },
  { queueSize: 100, filter: opcua.constructEventFilter(["2:Seq", "2:Verdict"]) },
  opcua.TimestampsToReturn.Both,
);
const event = new Promise((resolve) => events.on("changed", (fields) => fields[1].value && resolve(fields[1].value)));
say({ state: (await session.read(value("Station.State"))).value.value });

const [seq, partId, verdict] = (await waiting).slice(13, 16);
const paths = ["Handshake.Measurements.fat_pct", "Handshake.Measurements.fat_pct.EngineeringUnits"];
const [fat, unit] = (await session.read(paths.map(value))).map((data) => data.value.value);
const written = await session.write({
  ...value("Inputs.acknowledge"),
  value: { value: { dataType: opcua.DataType.Int32, value: seq } },
});
const after = (await session.read(value("Handshake.seq"))).value.value;
say({ seq, partId, verdict, fat, unit: unit.displayName.text, event: await event, written: written.name, after });
await session.close();
await client.disconnect();
process.exit(0);
