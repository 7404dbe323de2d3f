# Three shards read the registry each night, and a second job merges their snapshots into the public one. No job needs
# a disk of its own: each restores its history from the bucket. docs/running.md says how to set it up.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tooltrail
data:
  BUCKET: s3://my-bucket
  TOOLTRAIL_CONTACT: mailto:you@example.org
  TOOLTRAIL_DATA: /scratch/data
  HOME: /scratch
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: tooltrail-shards
spec:
  schedule: "0 1 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 3
      parallelism: 3
      backoffLimitPerIndex: 1
      podFailurePolicy:
        rules:
          # A night with gaps has been published. Trying it again would only ask every server twice.
          - action: FailIndex
            onExitCodes: { operator: In, values: [2, 3] }
      template:
        spec:
          restartPolicy: Never
          # On SIGTERM a shard stops reading and publishes what it has.
          terminationGracePeriodSeconds: 300
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            fsGroup: 65532
          containers:
            - name: shard
              image: tooltrail:0.1.0
              command: [tooltrail, run]
              # The sandbox needs user namespaces. Where pods may make them, take out --skip=packages.
              args:
                - --shard=$(SHARD)/3
                - --to=$(BUCKET)/shards/$(SHARD)
                - --deadline=4h
                - --skip=packages
                - --skip=site
              env:
                - name: SHARD
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
              envFrom:
                - configMapRef: { name: tooltrail }
                - secretRef: { name: tooltrail }
              resources:
                requests: { cpu: "1", memory: 1Gi }
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: scratch, mountPath: /scratch }
          volumes:
            - { name: scratch, emptyDir: {} }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: tooltrail-merge
spec:
  # After the shards' deadline. A shard that is later still is merged the next night.
  schedule: "30 5 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            fsGroup: 65532
          containers:
            - name: merge
              image: tooltrail:0.1.0
              command: [tooltrail, run]
              args:
                - --merge=$(BUCKET)/shards/0
                - --merge=$(BUCKET)/shards/1
                - --merge=$(BUCKET)/shards/2
                - --to=$(BUCKET)/public
                - --skip=crawl
                - --skip=packages
              envFrom:
                - configMapRef: { name: tooltrail }
                - secretRef: { name: tooltrail }
              resources:
                requests: { cpu: "2", memory: 1Gi }
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: scratch, mountPath: /scratch }
          volumes:
            - { name: scratch, emptyDir: {} }
