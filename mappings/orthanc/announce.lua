-- Tells radrelay of each study that has stopped growing, as a FHIR ImagingStudy. Settings: "Radrelay" in gateway.json.

local ACCESSION = {coding = {{system = 'http://terminology.hl7.org/CodeSystem/v2-0203', code = 'ACSN'}}}

local function patient(tags, system)
  local family, given = (tags.PatientName or ''):match('^([^^=]*)%^?([^^=]*)')
  local year, month, day = (tags.PatientBirthDate or ''):match('^(%d%d%d%d)(%d%d)(%d%d)$')
  return {
    resourceType = 'Patient',
    id = 'patient',
    identifier = {{system = system, value = tags.PatientID}},
    name = {{family = family, given = {given}}},
    birthDate = year and year .. '-' .. month .. '-' .. day,
    gender = ({M = 'male', F = 'female', O = 'other'})[tags.PatientSex],
  }
end

function OnStableStudy(id)
  local site = GetOrthancConfiguration().Radrelay
  local held = ParseJson(RestApiGet('/studies/' .. id))
  local study = {
    resourceType = 'ImagingStudy',
    status = 'available',
    identifier = {
      {system = 'urn:dicom:uid', value = 'urn:oid:' .. held.MainDicomTags.StudyInstanceUID},
      {type = ACCESSION, system = site.AccessionSystem, value = held.MainDicomTags.AccessionNumber},
    },
    contained = {patient(held.PatientMainDicomTags, site.PatientSystem)},
    subject = {reference = '#patient'},
    numberOfInstances = #ParseJson(RestApiGet('/studies/' .. id .. '/instances')),
  }
  local headers = {['Authorization'] = 'Bearer ' .. site.Token, ['Content-Type'] = 'application/fhir+json'}
  -- Without `true`, an id such as 00123 would be written as a number.
  if not HttpPost(site.Url .. '/events/fhir', DumpJson(study, true), headers) then
    error('radrelay was not told of study ' .. id)
  end
end
