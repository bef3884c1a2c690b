"""Maven builds that need nothing but the plugins and libraries which Debian packages."""

OFFLINE = {
    ".mvn/maven.config": "--offline\n-Dmaven.repo.local=/usr/share/maven-repo\n",
    ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",  # it starts in half the time
}


def pom(name, more=""):
    plugins = {"resources": "3.3.0", "compiler": "3.10.1", "surefire": "2.22.3"}
    listed = "".join(
        f"<plugin><artifactId>maven-{plugin}-plugin</artifactId><version>{version}</version></plugin>\n"
        for plugin, version in plugins.items()
    )
    return f"""<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>{more}
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
</dependency></dependencies>
<build><plugins>
{listed}</plugins></build></project>
"""


def java_test(name, body):
    return f"package shop;\nimport org.junit.*;\npublic class {name} {{\n{body}\n}}\n"
