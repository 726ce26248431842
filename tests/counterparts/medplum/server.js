// Medplum's FHIR router over its in-memory store, on a free loopback port, which it prints.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import * as core from '@medplum/core';
import * as definitions from '@medplum/definitions';
import { FhirRouter, MemoryRepository } from '@medplum/fhir-router';

['fhir/r4/profiles-types.json', 'fhir/r4/profiles-resources.json']
  .map(definitions.readJson)
  .forEach((bundle) => core.indexStructureDefinitionBundle(bundle));
definitions.SEARCH_PARAMETER_BUNDLE_FILES.map(definitions.readJson).forEach(core.indexSearchParameterBundle);

const store = new MemoryRepository();
const router = new FhirRouter();

async function answer(request) {
  const { method, headers } = request;
  const content = await text(request);
  const body = content ? JSON.parse(content) : undefined;
  // The store accepts anything, so Medplum's validator is asked first, as its own server does.
  for (const resource of body?.entry?.map((entry) => entry.resource) ?? []) core.validateResource(resource);
  const url = request.url.replace(/^\/fhir\/?/, '');
  return router.handleRequest({ method, url, headers, body, pathname: '', params: {}, query: {} }, store);
}

const server = createServer(async (request, response) => {
  const [outcome, resource] = await answer(request).catch((error) => [core.normalizeOperationOutcome(error)]);
  response.writeHead(core.getStatus(outcome), { 'Content-Type': 'application/fhir+json' });
  response.end(JSON.stringify(resource ?? outcome));
});
server.listen(0, '127.0.0.1', () => console.log(server.address().port));
