"""Java libraries, fetched by Maven into its own cache."""

import subprocess
from pathlib import Path

JAVA = ["java", "-Xmx300m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def classpath(project: Path, folder: Path) -> str:
    """The dependencies in `project`'s pom.xml. `folder` is for scratch."""
    listing = folder / "classpath"
    maven = ["mvn", "--batch-mode", "--quiet", "--file", project, "dependency:build-classpath"]
    subprocess.run([*maven, f"-Dmdep.outputFile={listing}"], check=True)
    return listing.read_text()
